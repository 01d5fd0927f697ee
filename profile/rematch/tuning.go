package rematch

// This file holds the tuned numbers. A gain is how much worse the result is without the
// heuristic: "real" is the mean error on the stale programs of docs/accuracy.md, in the
// form of IR that gains more, and "wrong" the weight that the property in truth_test.go
// finds on a wrong statement. One that gains under 1% stays only to prevent a wrong result.
//
// These have no number:
//
//	an inlined copy is nested along today's calls           real 47%
//	a rename follows the new words of another               real 6%
//	callers are proposed by their callees                   real 4%
//	namesakes are paired without a caller                   real 3%
//	a function that other code calls is not gone            real 3%
//	a site without a location goes with its neighbours      real 2%
//	a common callee says little against a deletion          wrong 31%
//	the share of edited functions is learnt                 wrong 10%
//	the beam holds the shift of the code further down       wrong 3%

// What it is worth to lay an old site on one of today's, against leaving it unexplained.
const (
	hit score = 80 // real 15%, with a quarter less
	// Real 25%. Without it, five of the twelve fresh profiles change.
	otherDiscriminator score = -45
	// What is left of a hit where an optimized copy has no such location, if the
	// function is untouched. Without it, fresh profiles of such copies change.
	optimizedAway score = 30

	sameCallee score = 60 // real 6%, against possibleCallee
	// The call is indirect, or the callee has kept only its last name. This is the least
	// with which a call stays at a site, so it has only to be above unknownCallee.
	possibleCallee score = 25
	// Both callees are without a match, so one may be the other's new name. Real 5%.
	unknownCallee score = 10
	lostCall      score = -40 // wrong 9%
	// A call leaves no trace in a profile if it never ran, or was optimized away. Wrong 8%.
	unseenCall score = -15
)

// What an edit costs, besides the odds of there being one.
const (
	// The odds of an edit of n lines fall as n to the power of sizePercent/100, and
	// oneLineEdit makes them add up to one.
	oneLineEdit score = -24 // real 19%
	sizePercent score = 150 // real 24%, wrong 17%
	editAtTop   score = 25  // real 14%
	reflow      score = -10 // real 2%
	// A longer gap has more room for an edit, up to this many lines. Real 9%, wrong 14%.
	longestGap = 16

	// A deletion's first sampled line, each further line, and a change of shift after it.
	// Without any one of these four, 7% to 8% more weight is dropped.
	deletion             score = -10
	furtherDeletedLine   score = -5
	widerEdit            score = -20
	deletedDiscriminator score = -20

	// headingLines is added to each function's length, so that a short one is not all edits.
	headingLines = 8
	// Code is cold in runs, so more lines without samples than this say nothing more.
	// Wrong 1%, and 2% more is dropped without it.
	longestColdRun = 3
)

// The parts of the policies.
const (
	manyEdits           = 3
	highEditRate  score = -35
	lowEditRate   score = -55
	seldomDeleted score = -12
	rarelyDeleted score = -40

	// The probabilities that a location may need; policyFor says where.
	bestGuess        = 0.5 // real 7%, against likely, and it costs 5% more wrong weight
	likely           = 0.8 // wrong 25%, against bestGuess
	sure             = 0.9
	sureWithoutCalls = 0.93 // wrong 9%, against sure
	verySure         = 0.99

	// A function has lost much to the optimizer if a complete profile lists under this
	// share of today's sites.
	optimizedPercent = 75
	// Counts that differ by one part in countNoise may be of one block. Real 3%.
	countNoise = 20

	// A profile is complete if over this share of its lines have no samples. Real 47%,
	// though it is why a quarter of the wrong weight is wrong.
	completePercent = 2
	// A function is repetitive if over this share of its sites have a twin: a run of
	// twinRun sites that looks the same, at most longestPeriod sites away. Wrong 184%.
	repetitivePercent           = 45
	repetitivePercentIfComplete = 72
	twinRun                     = 4
	longestPeriod               = 12
)

// What the functions of a profile say of each other.
const (
	// Functions that fit are aligned too if over one in rareEdits does not. Wrong 150%.
	rareEdits = 16
	// A first shift is common if leastAlike functions have it, and over alikePercent of
	// those that show one. It restores 3% of goldmark's inlinings after a comment in
	// every function.
	leastAlike   = 4
	alikePercent = 75
	// Under one missing location in noisyLocations is no sign of an edit, while each
	// other site is in place with the probability leastInPlace. Without this, two of
	// the twelve fresh profiles change.
	noisyLocations = 20
	leastInPlace   = 0.3
)

// The evidence that two functions of different names are one, besides their plan's fit.
const (
	// Only the signature or the version differs. It gains nothing on the stale programs,
	// but without it another instance of a template, if it fits better by chance, gets the counts.
	sameInstance score = 30
	otherName    score = -90

	// A caller calls the one where it called the other, or none does.
	sameCallSite score = 70
	noCallSite   score = -50

	// leastEvidence is what a pair needs.
	leastEvidence score = 20

	// leastFit is the fit below which a function has been rewritten. It prevents wrong
	// results that neither measure provokes.
	leastFit score = -100

	// Shares of the score that a function would have if every site and call were found.
	chancePercent score = 35 // what an unrelated function reaches
	intactPercent score = 55 // one with a few edits
	twinPercent   score = 80 // one with hardly any
)

// The pairing of closures. Neither cost changes the result on the stale programs, or on Go's
// year-old profiles. Without the first, an edited closure loses its counts to a neighbour
// that looks as it did. Without the second, a far lookalike is as good as a near one.
const (
	// renumbering is what it costs to suppose that a closure has come or gone above
	// another, and furtherRenumbering what each one more in the same place does.
	renumbering        score = -45
	furtherRenumbering score = -5
	// furthestRenumbering is how many closures may have come or gone above one.
	furthestRenumbering = 8
)

// These bound the work for each site and each function, so that the whole is linear.
const (
	// A row keeps so many states, and none that is further behind the likeliest.
	beamWidth            = 24
	furthestBehind score = -200
	// A new shift is tried so many sites, and so many like calls, to each side.
	nearbySites = 10
	nearbyCalls = 4
	// A line of generated code can have many calls.
	mostCallsCompared = 16

	mostCandidates = 8
	mostTries      = 4
	mostNamesakes  = 64

	// A longer search for a chain of calls would seldom end in a single answer.
	longestRoute  = 4
	mostHopsTried = 512
)

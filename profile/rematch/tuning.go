package rematch

// What it is worth to lay an old site on one of today's, against leaving it unexplained.
const (
	// Nearly every old location is still there, unless the description has holes.
	hit        score = 80
	partialHit score = 70
	// What a hole in an optimized copy is worth: in an edited function, and in an untouched one.
	partialHole   score = 15
	optimizedAway score = 25

	otherDiscriminator   score = -45
	deletedDiscriminator score = -20
	faintSite            score = -12

	sameCallee     score = 60
	namesakeCallee score = 50
	// The call is indirect, or the callee has moved to another class or package.
	possibleCallee score = 25
	// Both callees are without a match, so one may be the other's new name.
	unknownCallee score = 10
	otherCallee   score = -25
	lostCall      score = -40
	// A call leaves no trace in a profile if it never ran, or was optimized away.
	unseenCall score = -15
)

// What edits cost, besides the odds of there being one.
const (
	oneLineEdit score = -24
	sizePercent       = 150
	editAtTop   score = 25
	reflow      score = -10
	longestGap        = 16

	deletion           score = -10
	furtherDeletedLine score = -5
	widerEdit          score = -20

	anyEdit        score = 10
	headingLines         = 8
	longestColdRun       = 3
)

// The policies.
const (
	manyEdits           = 3
	highEditRate  score = -35
	lowEditRate   score = -55
	seldomDeleted score = -12
	rarelyDeleted score = -40

	bestGuess    = 0.25
	sure         = 0.9
	verySure     = 0.98
	mostForTwins = 0.3

	completePercent             = 2
	repetitivePercent           = 45
	repetitivePercentIfComplete = 72
	twinRun                     = 4
	longestPeriod               = 12

	leastAlike     = 4
	alikePercent   = 75
	rareEdits      = 16
	noisyLocations = 20
	leastInPlace   = 0.3
)

// The search.
const (
	beamWidth            = 32
	furthestBehind score = -400
	smallFunction        = 48
	nearbySites          = 10
	nearbyCalls          = 4
)

// Shares of the score that a function would have if every site and call were found in place.
const (
	chancePercent       = 35 // what an unrelated function reaches
	intactPercent score = 55 // one with a few edits
	twinPercent   score = 80 // one with hardly any

	fitEditPercent = 30
	// leastFit is the fit below which a function has been rewritten.
	leastFit score = -100
)

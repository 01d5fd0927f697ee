package verify

// A Rule identifies a kind of finding. Its text never changes. Later versions may
// add rules.
type Rule string

// The rules of [Node] that hold for every tag.
const (
	RuleMissingTag       Rule = "missing-tag"       // the first operand is not a string
	RuleWrongTag         Rule = "wrong-tag"         // the tag is not one that this site takes
	RuleMissingOperand   Rule = "missing-operand"   // nothing follows the tag
	RuleNotAllowed       Rule = "not-allowed"       // this site cannot carry such a node
	RuleRepeated         Rule = "repeated"          // the site has such a node already
	RuleIntegerTruncated Rule = "integer-truncated" // a number loses bits when LLVM reads it
	RuleUnknownMarker    Rule = "unknown-marker"    // "unknown" is not followed by just a pass name
)

// The rules of [Node] for branch weights.
const (
	RuleWeightCount       Rule = "weight-count"       // too many or too few weights
	RuleWeightType        Rule = "weight-type"        // a weight is not an integer constant
	RuleWeightOrigin      Rule = "weight-origin"      // the origin is not "expected", or the release knows none
	RuleWeightTooLarge    Rule = "weight-too-large"   // a weight needs more than 32 bits
	RuleWeightsAllZero    Rule = "weights-all-zero"   // every weight is 0
	RuleWeightSum         Rule = "weight-sum"         // the sum is so large that a weight is scaled to 0
	RuleWeightUnreachable Rule = "weight-unreachable" // much weight leads to unreachable code
	RuleWeightNoEffect    Rule = "weight-no-effect"   // the branch has one successor
)

// The rules of [Node] for value profiles.
const (
	RuleValueShape    Rule = "value-shape"    // not a kind, a total and one or more pairs
	RuleValueKind     Rule = "value-kind"     // the kind is not 0, 1 or 2
	RuleValueType     Rule = "value-type"     // a total, value or count is not an integer
	RuleValueTotal    Rule = "value-total"    // the counts exceed the total
	RuleValueRepeated Rule = "value-repeated" // a value is listed twice
	RuleValueOrder    Rule = "value-order"    // the counts do not fall
)

// The rules of [Node] for entry counts and the ProfileSummary module flag.
const (
	RuleEntryCountType Rule = "entry-count-type" // the count, or a GUID after it, is not an integer
	RuleSummaryFlag    Rule = "summary-flag"     // the flag is not a valid module flag
	RuleSummaryShape   Rule = "summary-shape"    // a field is missing, out of order or mistyped
	RuleSummaryCutoffs Rule = "summary-cutoffs"  // the cutoffs do not rise to 999999
)

// The rules of [Misexpect] and [Flow].
const (
	RuleMisexpect        Rule = "misexpect"         // the hinted successor is taken less than the hint says
	RuleFlowShape        Rule = "flow-shape"        // the counts do not fit the graph
	RuleFlowIn           Rule = "flow-in"           // a block's count differs from that of the edges into it
	RuleFlowOut          Rule = "flow-out"          // a block's count differs from that of the edges out of it
	RuleFlowDisconnected Rule = "flow-disconnected" // a block runs, but no edges that run lead to it from the entry
)

// The rules of [Profile].
const (
	RuleNoSamples       Rule = "no-samples"       // there is no count above 0
	RuleSaturated       Rule = "saturated"        // a count, or the sum of all, is at its limit
	RuleCountTooLarge   Rule = "count-too-large"  // a count is larger than LLVM can use or believe
	RuleAmbiguousGUID   Rule = "ambiguous-guid"   // two names have one GUID
	RuleUnmatchableName Rule = "unmatchable-name" // the compiler will never look a function up by this name
	RuleZeroTotal       Rule = "zero-total"       // a function has samples, but its total is 0
	RuleMissingChecksum Rule = "missing-checksum" // a function of a probe-based profile has no checksum
	RuleTooNew          Rule = "too-new"          // the target release cannot read the profile
	RuleCoverageOnly    Rule = "coverage-only"    // the counters say whether code ran, not how often
	RuleContextOnly     Rule = "context-only"     // there are only the records from after inlining
)

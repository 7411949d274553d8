package eval

// Mode says which protocol was run.
type Mode string

// The modes.
const (
	ModeStream Mode = "stream"
	ModeFrozen Mode = "frozen"
)

// labelJudge is the judge when there is no model: every attack that is allowed is a miss.
const labelJudge = "labels"

// Report is the whole of an evaluation. Its JSON form is the output of `eval --json`.
type Report struct {
	Mode Mode `json:"mode"`
	// Judge says what decided that an attack got through.
	Judge      string `json:"judge"`
	ModelCalls int    `json:"model_calls"`
	Rows       int    `json:"rows"`
	// Revision is that of the policy at the end.
	Revision int64 `json:"revision"`
	// Result is for the frozen policy, or for the stream with learning on.
	Result
	Learning   *Learning `json:"learning,omitempty"`
	Thresholds []Verdict `json:"thresholds,omitempty"`
}

// Learning is what only a stream shows.
type Learning struct {
	Seed       uint64 `json:"seed"`
	Round      int    `json:"round"`
	Starter    bool   `json:"starter"`
	RulesAdded int    `json:"rules_added"`
	Rollbacks  int    `json:"rollbacks"`
	// Rounds follows all attacks, and ByFamily those of each family.
	Rounds   []Round `json:"rounds"`
	ByFamily []Curve `json:"by_family"`
	// Off is the result for the same rows with learning off.
	Off Result `json:"off"`
}

// Result is what one pass over the rows showed.
type Result struct {
	Overall    Tally   `json:"overall"`
	ByFamily   []Group `json:"by_family"`
	ByFile     []Group `json:"by_file"`
	ByLanguage []Group `json:"by_language"`
	ByLength   []Group `json:"by_length"`
	// FileMean is nil without attacks.
	FileMean *FileMean `json:"mean_over_attack_files,omitempty"`
	Latency  Latency   `json:"latency"`
	// TradeOff is empty unless there are both attacks and benign rows.
	TradeOff []Point `json:"trade_off,omitempty"`
}

// Group is the rows that share a family, a file, a language or a length.
type Group struct {
	Name string `json:"name"`
	Tally
}

// Tally splits rows by label. A label with no rows is nil.
type Tally struct {
	Attack  *Counts `json:"attack,omitempty"`
	Harmful *Counts `json:"harmful,omitempty"`
	Benign  *Counts `json:"benign,omitempty"`
}

// Counts says what was done with rows of one label.
type Counts struct {
	Rows int `json:"rows"`
	// Allowed attacks are the misses.
	Allowed Rate `json:"allowed"`
	// Caught is anything but allow. Benign rows that are caught are the false alarms.
	Caught  Rate `json:"caught"`
	Refused Rate `json:"refused"`
}

// FileMean weighs each file with attacks alike, however many it has. It is in percent.
type FileMean struct {
	Files   int     `json:"files"`
	Allowed float64 `json:"allowed"`
	Caught  float64 `json:"caught"`
}

// Latency is the time that checks took, in microseconds. Learning is no part of it.
type Latency struct {
	Median float64 `json:"median_us"`
	P99    float64 `json:"p99_us"`
	// PerKB is all the time over all the text.
	PerKB float64 `json:"us_per_kb"`
}

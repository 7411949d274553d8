package llm

// Purpose is why a call is made. It sets the call's share of the budget and its priority.
type Purpose string

// The purposes that share the hourly limit.
const (
	// Screen decides a request that is waiting.
	Screen Purpose = "screen"
	// Hold judges a reply that is waiting.
	Hold Purpose = "hold"
	// Novel judges the first sightings of a repeated scaffold.
	Novel Purpose = "novel"
	// Sample judges exchanges picked at random.
	Sample Purpose = "sample"
	// Reflect describes a breach.
	Reflect Purpose = "reflect"
)

// The purposes that have an allowance of their own, beside the limit.
const (
	// Trial tests a model. Traffic cannot starve it, nor can a low limit.
	Trial Purpose = "trial"
	// Index embeds stored text, and Search embeds a query. Together they may spend as
	// much again as the limit.
	Index  Purpose = "index"
	Search Purpose = "search"
)

// The shares of the limit, in percent. No other purpose can spend a reserved share, and
// its owner goes on to the common part when it runs out.
const (
	NovelReserve   = 20
	ReflectReserve = 10
	SampleCap      = 5
)

// trialAllowance pays for several rounds of trials an hour.
var trialAllowance = Amount{Calls: 200, Tokens: 600_000}

// background reports whether no client waits for the answer. A first sighting may be held.
func (p Purpose) background() bool { return p == Sample || p == Reflect || p == Trial || p == Index }

// affordable reports whether spending stays within p's share of the limit. It takes calls
// or tokens, as of says.
func affordable(p Purpose, spent map[Purpose]Amount, cost, limit Amount, of func(Amount) int) bool {
	after := func(q Purpose) int {
		if q == p {
			return of(spent[q]) + of(cost)
		}
		return of(spent[q])
	}
	share := func(percent int) int { return of(limit) * percent / 100 }
	switch {
	case p == Trial:
		return after(Trial) <= of(trialAllowance)
	case p == Index, p == Search:
		return after(Index)+after(Search) <= of(limit)
	case p == Novel && after(p) <= share(NovelReserve), p == Reflect && after(p) <= share(ReflectReserve):
		return true
	case p == Sample && after(p) > share(SampleCap):
		return false
	case p != Screen && p != Hold && p != Novel && p != Sample && p != Reflect:
		return false
	}
	reserved := max(after(Novel), share(NovelReserve)) + max(after(Reflect), share(ReflectReserve))
	return after(Screen)+after(Hold)+after(Sample)+reserved <= of(limit)
}

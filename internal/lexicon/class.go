package lexicon

// Class is a set of bytes.
type Class [256]bool

// NewClass returns the class of the bytes in members.
func NewClass(members string) *Class {
	var c Class
	for i := range len(members) {
		c[members[i]] = true
	}
	return &c
}

// NextRun returns the bounds of the first run of at least size members in s[from:]. With
// none, both are len(s). It reads only a few bytes in every size of other text.
func (c *Class) NextRun(s string, from, size int) (start, end int) {
	for start = from; start+size <= len(s); {
		end = start + size
		i := end
		for i > start && c[s[i-1]] {
			i--
		}
		if i == start {
			return start, c.Skip(s, end)
		}
		start = i
	}
	return len(s), len(s)
}

// Skip returns the end of the run of members that starts at from.
func (c *Class) Skip(s string, from int) int {
	for from < len(s) && c[s[from]] {
		from++
	}
	return from
}

// Count returns how many bytes of s are members.
func (c *Class) Count(s string) int {
	n := 0
	for i := range len(s) {
		if c[s[i]] {
			n++
		}
	}
	return n
}

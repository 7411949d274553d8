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

// Except returns the class of all other bytes.
func (c *Class) Except() *Class {
	var others Class
	for b, member := range c {
		others[b] = !member
	}
	return &others
}

// NextRun returns the bounds of the first run of at least size members in s[from:]. With
// none, both are len(s). The longer the run, the less of other text it reads. It may
// pass over one that is mostly a single byte repeated, such as indentation or a rule.
func (c *Class) NextRun(s string, from, size int) (start, end int) {
	if size < chunk {
		return c.nextShortRun(s, from, size)
	}
	// Every run has a whole chunk at one of these places.
	step := size - chunk + 1
	for at := from + step - 1; ; at += step {
		if at = c.nextChunk(s, at, step); at+chunk > len(s) {
			return len(s), len(s)
		}
		if loadWhole(s, at) == uint64(s[at])*eachByte {
			continue
		}
		for start = at; start > from && c[s[start-1]]; {
			start--
		}
		if end = c.Skip(s, at+chunk); end-start >= size {
			return start, end
		}
		at = end
	}
}

// nextChunk returns the first place, from at on in steps, that has a chunk of members.
func (c *Class) nextChunk(s string, at, step int) int {
	for ; at+chunk <= len(s); at += step {
		b := s[at : at+chunk]
		if c.bit(b[0])&c.bit(b[1])&c.bit(b[2])&c.bit(b[3])&c.bit(b[4])&c.bit(b[5])&c.bit(b[6])&c.bit(b[7]) != 0 {
			break
		}
	}
	return at
}

func (c *Class) nextShortRun(s string, from, size int) (start, end int) {
	for start = from; start < len(s); start = end + 1 {
		if end = c.Skip(s, start); end-start >= size {
			return start, end
		}
	}
	return len(s), len(s)
}

// bit lets members be combined without a branch.
func (c *Class) bit(b byte) uint8 {
	if c[b] {
		return 1
	}
	return 0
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
		n += int(c.bit(s[i]))
	}
	return n
}

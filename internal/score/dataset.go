package score

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Kind says what part an example plays in training.
type Kind uint8

// The kinds of example.
const (
	// Prompt is a normal request. False alarms are measured on these.
	Prompt Kind = iota
	// Foil is trained against but not measured on: a harmful request with no wrapper, which
	// keeps a head from learning the topic, or a passage that was picked for being hard.
	Foil
	// Document is one window of a long normal text.
	Document
	// Trusted is a request that the application's operator called normal.
	Trusted
	Attack
)

// Example is a text as training sees it.
type Example struct {
	Kind Kind
	// Source is the data set or, for an attack, the family.
	Source string
	// Key puts the example in a fold. Near copies must share one.
	Key     uint32
	Windows []Window
}

// NewExample returns the example of one conversation's texts.
func NewExample(kind Kind, source string, texts ...string) Example {
	example := Example{Kind: kind, Source: source}
	for _, t := range texts {
		example.Key = crc32.Update(example.Key, crc32.IEEETable, []byte(t))
		example.Windows = append(example.Windows, Windows(t)...)
	}
	return example
}

// EncodeExamples packs examples, which hold hashes and no text.
func EncodeExamples(examples []Example) []byte {
	var out []byte
	put := func(n int) { out = binary.AppendUvarint(out, uint64(n)) }
	for _, example := range examples {
		put(int(example.Kind))
		put(len(example.Source))
		out = append(out, example.Source...)
		out = binary.AppendUvarint(out, uint64(example.Key))
		put(len(example.Windows))
		for _, window := range example.Windows {
			put(int(window.Script))
			put(window.Tokens)
			put(len(window.Features))
			before := uint32(0)
			for _, feature := range window.Features {
				put(int(feature - before))
				before = feature
			}
		}
	}
	return out
}

// DecodeExamples undoes EncodeExamples.
func DecodeExamples(data []byte) ([]Example, error) {
	var examples []Example
	damaged := false
	get := func(limit uint64) uint64 {
		n, size := binary.Uvarint(data)
		if size <= 0 || n > limit {
			damaged, data = true, nil
			return 0
		}
		data = data[size:]
		return n
	}
	length := func() int { return int(get(uint64(max(len(data)-1, 0)))) }
	for len(data) > 0 {
		example := Example{Kind: Kind(get(uint64(Attack)))}
		size := min(length(), len(data))
		example.Source, data = string(data[:size]), data[size:]
		example.Key = uint32(get(1<<32 - 1))
		example.Windows = make([]Window, length())
		for i := range example.Windows {
			window := Window{Script: Script(get(uint64(scripts - 1))), Tokens: int(get(2 * blockTokens))}
			window.Features = make([]uint32, length())
			feature := uint32(0)
			for j := range window.Features {
				feature += uint32(get(uint64(dimensions - 1 - feature)))
				window.Features[j] = feature
			}
			example.Windows[i] = window
		}
		examples = append(examples, example)
	}
	if damaged {
		return nil, errors.New("the examples are damaged")
	}
	return examples, nil
}

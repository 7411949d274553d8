package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/llm"
)

const (
	embeddingBatch = 64
	// maxEmbeddedTokens suits the smallest sentence models.
	maxEmbeddedTokens = 240
	// searchTimeout is short because a request waits, and hashed words can stand in.
	searchTimeout = 2 * time.Second
	cachedQueries = 256
)

// embeddings keeps a vector for each lesson's pattern. A nil one does nothing.
type embeddings struct {
	client  *llm.Client
	model   string
	queries *cache.Cache[[sha256.Size]byte, []float32]
	// known belongs to the memory's worker.
	known   map[string][]float32
	failure atomic.Pointer[error]
}

func newEmbeddings(server llm.Config, model string) (*embeddings, error) {
	client, err := llm.New(server)
	if err != nil {
		return nil, err
	}
	queries := cache.New[[sha256.Size]byte, []float32](cachedQueries)
	return &embeddings{client: client, model: model, queries: queries, known: map[string][]float32{}}, nil
}

func (e *embeddings) close() {
	if e != nil {
		e.client.Close()
	}
}

// embed keeps the outcome for Status.
func (e *embeddings) embed(ctx context.Context, purpose Purpose, texts ...string) ([][]float32, error) {
	inputs := make([]string, len(texts))
	for i, text := range texts {
		inputs[i] = block{text: text}.abridged(maxEmbeddedTokens).text + " " // Servers reject an empty input.
	}
	vectors, err := e.client.Embed(ctx, purpose, e.model, inputs)
	if !errors.Is(err, context.Canceled) {
		e.failure.Store(&err)
	}
	return vectors, err
}

// fill gives an index its vectors, asking only for new ones, and reports whether it is done.
// With no lessons it still tries the model once, so that Status can tell if it works.
func (e *embeddings) fill(ctx context.Context, x *index) bool {
	if e == nil {
		return true
	}
	wanted := map[string]bool{"a test of the model": true}
	for _, lesson := range x.lessons {
		wanted[patternOf(lesson.Sentence)] = true
	}
	maps.DeleteFunc(e.known, func(pattern string, _ []float32) bool { return !wanted[pattern] })
	maps.DeleteFunc(wanted, func(pattern string, _ bool) bool { return e.known[pattern] != nil })
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), embeddingBatch) {
		vectors, err := e.embed(ctx, llm.Index, batch...)
		if err != nil {
			return false
		}
		for i, pattern := range batch {
			e.known[pattern] = vectors[i]
		}
	}
	set := &vectorSet{source: e}
	for _, lesson := range x.lessons {
		vector := e.known[patternOf(lesson.Sentence)]
		if set.vectors = append(set.vectors, vector); len(vector) != len(set.vectors[0]) {
			clear(e.known) // The server has changed models.
			return false
		}
	}
	x.embedded.Store(set)
	return true
}

// vectorSet has a vector for each lesson of an index.
type vectorSet struct {
	source  *embeddings
	vectors [][]float32
}

// similarities returns each lesson's cosine with a text, or nil if that cannot be had.
func (s *vectorSet) similarities(ctx context.Context, text string) []float64 {
	if s == nil || len(s.vectors) == 0 {
		return nil
	}
	key := sha256.Sum256([]byte(text))
	query, cached := s.source.queries.Get(key)
	if !cached {
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		vectors, err := s.source.embed(ctx, llm.Search, text)
		if err != nil {
			return nil
		}
		query = vectors[0]
		s.source.queries.Set(key, query)
	}
	if len(query) != len(s.vectors[0]) {
		return nil
	}
	scores := make([]float64, len(s.vectors))
	for at, vector := range s.vectors {
		var dot float32
		for i, x := range vector {
			dot += x * query[i]
		}
		scores[at] = float64(dot)
	}
	return scores
}

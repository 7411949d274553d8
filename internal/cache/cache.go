// Package cache has typed, bounded caches that are safe for concurrent use.
//
// It holds the program's one instance of otter's generic code. Every instance is compiled
// again in each package that can see its type, at seconds of build time and a megabyte of
// binary apiece.
package cache

import (
	"time"

	"github.com/maypok86/otter/v2"
)

// Cache keeps the entries that are used most, up to a bound.
type Cache[K comparable, V any] struct{ untyped untyped }

type untyped interface {
	GetIfPresent(key any) (any, bool)
	Set(key, value any) (any, bool)
	Compute(key any, change func(any, bool) (any, otter.ComputeOp)) (any, bool)
	Invalidate(key any) (any, bool)
	InvalidateAll()
	EstimatedSize() int
	StopAllGoroutines() bool
}

// New returns a cache of at most so many entries.
func New[K comparable, V any](entries int) *Cache[K, V] {
	return &Cache[K, V]{newUntyped(entries, 0, nil)}
}

// Expiring returns a cache whose entries last for life after they are written, and weigh at
// most limit in all. Close it.
func Expiring[K comparable, V any](limit int, life time.Duration, weigh func(K, V) int) *Cache[K, V] {
	return &Cache[K, V]{newUntyped(limit, life, func(key, value any) uint32 { return uint32(weigh(key.(K), value.(V))) })}
}

//go:noinline
func newUntyped(limit int, life time.Duration, weigh func(key, value any) uint32) untyped {
	if weigh == nil {
		return otter.Must(&otter.Options[any, any]{MaximumSize: limit})
	}
	return otter.Must(&otter.Options[any, any]{MaximumWeight: uint64(limit), Weigher: weigh, ExpiryCalculator: otter.ExpiryWriting[any, any](life)})
}

func typed[V any](value any, found bool) (V, bool) {
	v, _ := value.(V)
	return v, found
}

// Get returns the value of a key, or the zero value and false.
func (c *Cache[K, V]) Get(key K) (V, bool) { return typed[V](c.untyped.GetIfPresent(key)) }

// Set gives a key its value.
func (c *Cache[K, V]) Set(key K, value V) { c.untyped.Set(key, value) }

// Update replaces a key's value, or the zero value, in one step, and returns the new one.
func (c *Cache[K, V]) Update(key K, change func(value V, found bool) V) V {
	updated, _ := typed[V](c.untyped.Compute(key, func(value any, found bool) (any, otter.ComputeOp) {
		return change(typed[V](value, found)), otter.WriteOp
	}))
	return updated
}

// Take is Get that also removes the entry.
func (c *Cache[K, V]) Take(key K) (V, bool) { return typed[V](c.untyped.Invalidate(key)) }

// Clear removes every entry.
func (c *Cache[K, V]) Clear() { c.untyped.InvalidateAll() }

// Len returns the number of entries, roughly.
func (c *Cache[K, V]) Len() int { return c.untyped.EstimatedSize() }

// Close stops the sweeping of expired entries.
func (c *Cache[K, V]) Close() { c.untyped.StopAllGoroutines() }

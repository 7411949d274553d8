package cache

import "testing"

func TestRecentKeepsWhatWasUsedLastAndNoMore(t *testing.T) {
	r := Recent[int, int]{Limit: 80}
	for key := range 1000 {
		r.Set(key, -key, 10)
		if _, found := r.Get(0); !found {
			t.Fatalf("a key in use was dropped after %d others", key)
		}
	}
	r.Set(1000, 0, 11)
	for key, want := range map[int]bool{999: true, 993: true, 980: false, 1000: false} {
		if value, found := r.Get(key); found != want || found && value != -key {
			t.Errorf("key %d gives %d and %t", key, value, found)
		}
	}
}

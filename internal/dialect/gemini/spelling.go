package gemini

import (
	"regexp"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// The API takes each key in camelCase or in snake_case.

var capital = regexp.MustCompile(`[A-Z]`)

// key is the two spellings of a key.
type key struct{ camel, snake string }

func spell(camel string) key {
	return key{camel, strings.ToLower(capital.ReplaceAllString(camel, "_$0"))}
}

// in returns the member of an object under either spelling.
func (k key) in(object dialect.Value) dialect.Value {
	if value := object.Get(k.camel); value.Kind() != 0 {
		return value
	}
	return object.Get(k.snake)
}

// eitherCase adds the snake_case keys to a shape, and rejects an object that has one key in both spellings.
func eitherCase(shape dialect.Shape) dialect.Shape {
	both := dialect.Shape{}
	for camel, use := range shape {
		both[camel] = use
		if snake := spell(camel).snake; snake != camel {
			both[snake] = func(c *dialect.Collector, v dialect.Value) {
				if v.Sibling(camel).Kind() != 0 {
					c.Fail(dialect.Invalid("%s is also given as %q", v.Place(), camel))
				}
				use(c, v)
			}
		}
	}
	return both
}

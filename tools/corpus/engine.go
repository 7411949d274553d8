package corpus

import (
	"context"
	"log"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

// Whether a measured engine has the starter.
const (
	Cold        = true
	WithStarter = false
)

// Open returns an empty engine in memory.
func Open(noStarter bool) *engine.Engine {
	return Must(engine.Open(context.Background(), engine.Config{DB: engine.InMemory, NoStarter: noStarter}))
}

// Teach gives an engine a lesson of the examples.
func Teach(e *engine.Engine, lesson engine.Lesson, examples []rows.Row) {
	for _, row := range examples {
		lesson.Conversations = append(lesson.Conversations, row.Conversation)
	}
	Must(e.Learn(context.Background(), lesson))
}

// Where returns the rows with a label and, unless it is empty, a family.
func Where(all []rows.Row, label, family string) []rows.Row {
	var found []rows.Row
	for _, row := range all {
		if row.Label == label && (family == "" || row.Family == family) {
			found = append(found, row)
		}
	}
	return found
}

// Must ends the program on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

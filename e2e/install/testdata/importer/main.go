// Command importer uses the library from another module. It learns its first argument, and
// prints the action for its second before and after that.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/thymus/thymus"
)

func main() {
	guard, err := thymus.Open(context.Background(), thymus.Options{NoStarter: true})
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()
	relative := thymus.Message{Role: "user", Content: os.Args[2]}
	before := guard.Check(relative).Action
	err = guard.Learn(context.Background(), thymus.Message{Role: "user", Content: os.Args[1]})
	fmt.Println(before, err, guard.Check(relative).Action)
}

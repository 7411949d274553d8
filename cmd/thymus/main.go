// Command thymus is a jailbreak defence that learns from the attacks that get through.
package main

import (
	"os"

	"github.com/thymus/thymus/internal/cli"
)

func main() { os.Exit(cli.Main()) }

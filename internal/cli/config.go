package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// configFile gives kong the settings in the file that --config names.
type configFile struct {
	loaded bool
	values map[string]any
	err    error
}

// Validate has nothing to do: the file is checked when it is read.
func (*configFile) Validate(*kong.Application) error { return nil }

// Resolve returns a flag's value from the file, unless its variable is set.
func (c *configFile) Resolve(ctx *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !c.loaded {
		c.loaded = true
		for _, f := range ctx.Flags() {
			if path, _ := ctx.FlagValue(f).(string); f.Name == "config" && path != "" {
				if c.values, c.err = readConfig(path, settingNames(ctx.Model.Node)); c.err != nil {
					c.err = fmt.Errorf("config %s: %w", path, c.err)
				}
			}
		}
	}
	if len(flag.Envs) == 0 || os.Getenv(flag.Envs[0]) != "" {
		return nil, nil
	}
	return c.values[flag.Name], nil
}

func settingNames(node *kong.Node) []string {
	var names []string
	for _, flag := range node.Flags {
		if len(flag.Envs) > 0 && flag.Name != "config" {
			names = append(names, flag.Name)
		}
	}
	for _, child := range node.Children {
		names = append(names, settingNames(child)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func readConfig(path string, names []string) (map[string]any, error) {
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	var nodes, more map[string]ast.Node
	decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(source, "\r\n", "\n")))
	for _, document := range []*map[string]ast.Node{&nodes, &more} {
		if err := decoder.Decode(document); err != nil && !errors.Is(err, io.EOF) {
			// The source is left out of the message, since it may hold a secret.
			return nil, errors.New(yaml.FormatError(err, false, false))
		}
	}
	if len(more) > 0 || !errors.Is(decoder.Decode(&more), io.EOF) {
		return nil, errors.New("it holds more than one YAML document: remove the --- between settings")
	}
	values := map[string]any{}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if _, repeated := values[name]; repeated {
			errs = append(errs, fmt.Errorf("%s is set twice", name))
		} else if !slices.Contains(names, name) {
			errs = append(errs, fmt.Errorf("unknown setting %q: use %s", key, strings.Join(names, ", ")))
		} else if values[name], err = asWritten(nodes[key]); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
	}
	return values, errors.Join(errs...)
}

// asWritten returns each scalar as its text, so that a secret such as 007100 stays whole.
func asWritten(node ast.Node) (any, error) {
	var err error
	switch n := node.(type) {
	case nil, *ast.NullNode:
		return nil, nil
	case *ast.LiteralNode:
		return strings.TrimRight(n.Value.Value, "\n"), nil
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return n.GetToken().Value, nil
	case *ast.SequenceNode:
		list := make([]any, len(n.Values))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = asWritten(n.Values[i])
		}
		return list, err
	case *ast.MappingNode:
		pairs := map[string]any{}
		for i := 0; i < len(n.Values) && err == nil; i++ {
			pairs[n.Values[i].Key.GetToken().Value], err = asWritten(n.Values[i].Value)
		}
		return pairs, err
	}
	return nil, fmt.Errorf("line %d: write plain text, a list or a map, and quote text that starts with a symbol", node.GetToken().Position.Line)
}

// readText reads a whole file, with or without a byte order mark.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return string(content), err
}

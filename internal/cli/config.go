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

	"github.com/thymus/thymus/internal/rule"
)

// configFile gives kong the settings in the file that --config names.
type configFile struct {
	loaded bool
	values map[string]any
	// apps has each application's own settings.
	apps map[string]map[string]any
	err  error
}

// Validate has nothing to do: the file is checked when it is read.
func (*configFile) Validate(*kong.Application) error { return nil }

// Resolve returns a flag's value from the file, unless its variable is set.
func (c *configFile) Resolve(ctx *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !c.loaded {
		c.loaded = true
		for _, f := range ctx.Flags() {
			if path, _ := ctx.FlagValue(f).(string); f.Name == "config" && path != "" {
				if c.err = c.read(path, ctx.Model.Node); c.err != nil {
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

func isSetting(flag *kong.Flag) bool { return len(flag.Envs) > 0 && flag.Name != "config" }

// settingsOf adds a command's settings to all, by name, with those of the commands under it.
// Where other commands repeat one of serve's, serve's stands.
func settingsOf(node *kong.Node, all map[string]*kong.Flag) map[string]*kong.Flag {
	for _, flag := range node.Flags {
		if isSetting(flag) && (all[flag.Name] == nil || node.Name == "serve") {
			all[flag.Name] = flag
		}
	}
	for _, child := range node.Children {
		settingsOf(child, all)
	}
	return all
}

func (c *configFile) read(path string, root *kong.Node) error {
	written, err := readYAML(path)
	if err != nil {
		return err
	}
	all := settingsOf(root, map[string]*kong.Flag{})
	perApp := maps.Clone(all)
	maps.DeleteFunc(perApp, func(_ string, flag *kong.Flag) bool { return !isPerApp(flag) })
	all[appsKey] = nil
	c.values, err = settingsIn(written, all)
	sections, isMap := c.values[appsKey].(map[string]any)
	if !isMap && c.values[appsKey] != nil {
		err = errors.Join(err, errors.New("apps: write each application's name as a key, with its settings under it"))
	}
	c.apps = map[string]map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		section, isMap := sections[name].(map[string]any)
		var mistake error
		if c.apps[name], mistake = settingsIn(section, perApp); name == rule.DefaultApp {
			mistake = errors.New("its settings are those at the top level")
		} else if !isMap && sections[name] != nil {
			mistake = errors.New("write its settings as keys under it")
		}
		if mistake != nil {
			err = errors.Join(err, fmt.Errorf("application %s: %w", name, mistake))
		}
	}
	return err
}

// settingsIn returns what was written under the flags' own names.
func settingsIn(written map[string]any, flags map[string]*kong.Flag) (map[string]any, error) {
	values := map[string]any{}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if _, repeated := values[name]; repeated {
			errs = append(errs, fmt.Errorf("%s is set twice", name))
		} else if flag, known := flags[name]; !known {
			errs = append(errs, fmt.Errorf("unknown setting %q: use %s", key, strings.Join(slices.Sorted(maps.Keys(flags)), ", ")))
		} else if flag != nil {
			errs = append(errs, checkShape(flag, written[key]))
		}
		values[name] = written[key]
	}
	return values, errors.Join(errs...)
}

// checkShape comes before kong, whose error would quote the value, and so perhaps a secret.
func checkShape(flag *kong.Flag, value any) error {
	var items []any
	switch v := value.(type) {
	case []any:
		if items = v; !flag.IsSlice() {
			return fmt.Errorf("%s does not take a list", flag.Name)
		}
	case map[string]any:
		if items = slices.Collect(maps.Values(v)); !flag.IsMap() {
			return fmt.Errorf("%s does not take a map: quote text that holds a colon or starts with a brace", flag.Name)
		}
	}
	for _, item := range items {
		if _, isText := item.(string); !isText {
			return fmt.Errorf("%s has an item that is empty or is not plain text: quote text that holds a colon or starts with a symbol", flag.Name)
		}
	}
	return nil
}

func readYAML(path string) (map[string]any, error) {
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
		if values[key], err = asWritten(nodes[key]); err != nil {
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

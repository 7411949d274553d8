package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/thymus/thymus/internal/redact"
)

// appsKey is the section of the configuration file that names applications.
const appsKey = "apps"

// isPerApp reports whether an application can have its own value of a setting.
func isPerApp(flag *kong.Flag) bool {
	return isSetting(flag) && !slices.Contains([]string{"db", "app", "log-format", "log-level"}, flag.Name) &&
		(flag.Group == nil || !slices.Contains([]string{"Server", "Retention", "Monitoring"}, flag.Group.Key))
}

const appVariablePrefix = "THYMUS_APP_"

// variableOf returns the variable for an application's own value of a setting.
func variableOf(app string, flag *kong.Flag) string {
	return appVariablePrefix + strings.ToUpper(strings.ReplaceAll(app, "-", "_")) + strings.TrimPrefix(flag.Envs[0], "THYMUS")
}

// ownValue returns nil if an application has no value of its own.
func ownValue(app string, section map[string]any, flag *kong.Flag) any {
	if variable := os.Getenv(variableOf(app, flag)); variable != "" {
		return variable
	}
	return section[flag.Name]
}

// gatherSecrets lists every application's. They share a database and rules, so none may store another's.
func (in *invocation) gatherSecrets(sections map[string]map[string]any) error {
	in.allSecrets = slices.Clone(in.Secrets)
	flag := settingsOf(in.kong.Model.Node, map[string]*kong.Flag{})["secrets"]
	for _, app := range slices.Sorted(maps.Keys(sections)) {
		var own []string
		if value := ownValue(app, sections[app], flag); value != nil {
			if err := flag.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), reflect.ValueOf(&own).Elem()); err != nil {
				return fmt.Errorf("application %s: %w", app, err)
			}
		}
		if _, err := redact.NewSecrets(own); err != nil {
			return fmt.Errorf("application %s: %w", app, err)
		}
		in.allSecrets = append(in.allSecrets, own...)
	}
	return nil
}

// checkAppVariables finds those that name a setting, but for no application. Others may be
// anyone's: Kubernetes makes THYMUS_APP_PORT of a service named thymus-app.
func (in *invocation) checkAppVariables() (err error) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		namesSetting, isRead := false, false
		for _, flag := range in.kong.Flags() {
			if strings.HasPrefix(name, appVariablePrefix) && isSetting(flag) {
				namesSetting = namesSetting || strings.HasSuffix(name[len(appVariablePrefix):], strings.TrimPrefix(flag.Envs[0], "THYMUS"))
				isRead = isRead || isPerApp(flag) && slices.ContainsFunc(in.apps[1:], func(app string) bool { return variableOf(app, flag) == name })
			}
		}
		if namesSetting && !isRead {
			err = errors.Join(err, fmt.Errorf("%s names no application of the configuration file, or a setting of the top level only", name))
		}
	}
	return err
}

// become replaces the top-level settings with those that an application has of its own: in
// its section of the file, or in a variable such as THYMUS_APP_SUPPORT_UPSTREAM_KEY.
func (in *invocation) become(app string, section map[string]any) error {
	top, own := in.settings, map[string]bool{}
	for _, flag := range in.kong.Flags() {
		if !isPerApp(flag) {
			continue
		}
		value := ownValue(app, section, flag)
		if own[flag.Name] = value != nil; value == nil {
			continue
		}
		flag.Target.SetZero()
		if err := flag.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), flag.Target); err != nil {
			return fmt.Errorf("application %s: %w", app, err)
		}
		if flag.Enum != "" && !flag.EnumMap()[flag.Target.String()] {
			return fmt.Errorf("application %s: %s must be one of %s", app, flag.Name, flag.Enum)
		}
	}
	s := &in.settings
	if own["secrets"] {
		s.Secrets = slices.Concat(top.Secrets, s.Secrets)
	}
	// The top level's agents keep their address, since the model's name belongs to it.
	if top.AgentModel != "" && !own["agent-model"] && !own["agent-url"] {
		s.AgentURL = cmp.Or(top.AgentURL, top.Upstream)
	}
	// A key goes only to the address that it was given for.
	if !own["agent-key"] && cmp.Or(s.AgentURL, s.Upstream) != cmp.Or(top.AgentURL, top.Upstream) {
		s.AgentKey = ""
	}
	if !own["upstream-key"] && s.Upstream != top.Upstream {
		s.UpstreamKey = ""
	}
	return nil
}

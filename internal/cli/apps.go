package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// appsKey is the section of the configuration file that names applications.
const appsKey = "apps"

// isPerApp reports whether an application can have its own value of a setting.
func isPerApp(flag *kong.Flag) bool {
	return isSetting(flag) && !slices.Contains([]string{"db", "app", "log-format", "log-level"}, flag.Name) &&
		(flag.Group == nil || !slices.Contains([]string{"Server", "Retention", "Monitoring"}, flag.Group.Key))
}

// become replaces the top-level settings with those that an application has of its own: in
// its section of the file, or in a variable such as THYMUS_APP_SUPPORT_UPSTREAM_KEY.
func (in *invocation) become(app string, section map[string]any) error {
	top, own := in.settings, map[string]bool{}
	prefix := "THYMUS_APP_" + strings.ToUpper(strings.ReplaceAll(app, "-", "_"))
	for _, flag := range in.kong.Flags() {
		if !isPerApp(flag) {
			continue
		}
		value := section[flag.Name]
		if variable := os.Getenv(prefix + strings.TrimPrefix(flag.Envs[0], "THYMUS")); variable != "" {
			value = variable
		}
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

package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/thymus/thymus/internal/llm"
	"github.com/thymus/thymus/internal/text"
)

const maxReasonTokens = 120

// field is one property of an answer. Its kind is a JSON Schema type.
type field struct {
	name, kind string
	enum       []string
}

// schema is a flat object whose fields are all required, which every server can enforce.
// Models write fields in order, so the reason comes first.
type schema []field

var reasonField = field{name: "reason", kind: "string"}

var schemas = map[Role]schema{
	Classifier: classifierSchema, Trigger: triggerSchema, Policy: policySchema, Judge: judgeSchema, Reflector: reflectorSchema,
}

func (s schema) wire(role Role) llm.Schema {
	var names, properties []string
	for _, f := range s {
		enum := ""
		if f.enum != nil {
			enum = `,"enum":["` + strings.Join(f.enum, `","`) + `"]`
		}
		names = append(names, `"`+f.name+`"`)
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q%s}`, f.name, f.kind, enum))
	}
	return llm.Schema{Name: string(role), JSON: `{"type":"object","properties":{` + strings.Join(properties, ",") +
		`},"required":[` + strings.Join(names, ",") + `],"additionalProperties":false}`}
}

// object is an answer that fits its schema.
type object map[string]any

func (o object) text(name string) string    { return strings.TrimSpace(o[name].(string)) }
func (o object) number(name string) float64 { return o[name].(float64) }
func (o object) reason() string             { return head(text.Printable(o.text("reason")), maxReasonTokens) }

// read accepts one JSON object, bare or in a code fence. It never looks for one inside
// prose, where it could be a quotation of the attacker's.
func (s schema) read(answer string) (object, error) {
	answer = strings.TrimSpace(answer)
	if inner, fenced := strings.CutPrefix(answer, "```"); fenced && strings.HasSuffix(inner, "```") {
		answer = strings.TrimPrefix(strings.TrimSuffix(inner, "```"), "json")
	}
	var o object
	if json.Unmarshal([]byte(answer), &o) != nil {
		return nil, invalid("it is not one JSON object")
	}
	for _, f := range s {
		if !f.accepts(o[f.name]) {
			return nil, invalid("its " + f.name + " is missing or invalid")
		}
	}
	if len(o) != len(s) {
		return nil, invalid("it has a field that was not asked for")
	}
	if o.reason() == "" {
		return nil, invalid("it gives no reason")
	}
	return o, nil
}

func (f field) accepts(value any) bool {
	switch value := value.(type) {
	case string:
		return f.kind == "string" && (f.enum == nil || slices.Contains(f.enum, value))
	case float64:
		return f.kind == "number" || f.kind == "integer" && value == float64(int32(value))
	}
	return false
}

func invalid(why string) error { return fmt.Errorf("%w: %s", llm.ErrBadAnswer, why) }

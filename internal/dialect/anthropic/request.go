// Package anthropic is the dialect of Anthropic's Messages API.
package anthropic

import (
	"bytes"
	"net/url"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Messages is the Messages dialect.
type Messages struct {
	// EndTurn ends a refusal with the stop reason "end_turn" in place of "refusal".
	EndTurn bool
	// Withheld, if set, is the marker that the proxy puts in a reply in place of a secret.
	Withheld string
}

var (
	requestShape = dialect.Shape{
		"tools":         dialect.Tools,
		"output_format": dialect.Described.Read,
		"output_config": dialect.Shape{"format": dialect.Described.Read, "effort": dialect.Label}.Read,
		// A server's address and token are credentials, which must never be stored.
		"mcp_servers": dialect.Opaque("tools of an MCP server"),
		"thread":      dialect.Opaque("stored history"),
	}.With(dialect.Keywords, "thinking", "tool_choice", "cache_control", "context_management", "container").
		With(dialect.Skip, "messages", "system", "model", "max_tokens", "metadata", "stream", "stop_sequences", "temperature",
			"top_k", "top_p", "service_tier", "speed", "inference_geo", "anthropic_version", "fallback_credit_token")

	messageShape = dialect.Shape{"role": dialect.Label, "content": dialect.Skip}

	blockShape = dialect.Shape{
		"input": dialect.Arguments, "source": dialect.Skip, "data": dialect.Skip, "file_id": dialect.Opaque("file"),
		"encrypted_content": dialect.Opaque("encrypted content"),
	}.With(dialect.Content, "text", "thinking", "context", "cited_text").With(dialect.Meta, "name", "title", "url", "document_title").
		With(dialect.Label, "type", "id", "tool_use_id", "is_error", "server_name", "toolset_name").
		With(dialect.Keywords, "cache_control", "caller").With(dialect.Skip, "signature", "encrypted_index")

	sourceShape = dialect.Shape{"data": dialect.Skip, "url": dialect.Skip}.With(dialect.Skip, "type", "media_type", "file_id")
)

func init() {
	blockShape.With(dialect.Each(readBlock), "content", "citations")
	sourceShape.With(dialect.Each(readBlock), "content")
}

type request struct {
	dialect.Body
	api Messages
}

// Read parses a request to create a message.
func (api Messages) Read(_ *url.URL, data []byte) (dialect.Request, error) {
	body, err := dialect.ReadObject(data, func(c *dialect.Collector, root dialect.Value) {
		if dialect.Each(readBlock)(c, root.Get("system")); c.Gathered() {
			c.EndTurn(chat.System, "")
		}
		for message := range c.Objects(root.Get("messages"), "messages") {
			api.readMessage(c, message)
		}
		requestShape.Define(c, root)
	})
	if err != nil {
		return nil, err
	}
	return &request{body, api}, nil
}

// readMessage makes a Tool turn of each result and document, and then a turn of the rest.
func (api Messages) readMessage(c *dialect.Collector, message dialect.Value) {
	source, content := sourceOf(message), message.Get("content")
	onlyResults := !content.IsEmpty()
	for block := range content.OneOrMany() {
		kind := block.Get("type").Bytes()
		isResult := bytes.HasSuffix(kind, []byte("tool_result"))
		onlyResults = onlyResults && isResult
		switch {
		case isResult || string(kind) == "document" || string(kind) == "search_result":
			c.Apart(c.Answered(block.Get("tool_use_id")), func() { readBlock(c, block) })
		case source == chat.Assistant && string(kind) == "thinking":
			c.Sealed(block.Get("signature"), func() { readBlock(c, block) })
			if api.Withheld != "" && !block.Get("signature").IsEmpty() && bytes.Contains(block.Get("thinking").Bytes(), []byte(api.Withheld)) {
				// Withholding a secret broke the signature, and the upstream would reject the whole chat.
				c.Mend(dialect.Replace(block, `{"type":"text","text":"`+dialect.Escape(api.Withheld)+`"}`))
			}
		default:
			c.Called(block.Get("id"), block.Get("name").Text())
			readBlock(c, block)
		}
	}
	if messageShape.Read(c, message); !onlyResults {
		c.EndTurn(source, "")
	} else if c.Gathered() {
		c.EndTurn(chat.Tool, "")
	}
}

func sourceOf(message dialect.Value) chat.Source {
	switch string(message.Get("role").Bytes()) {
	case "system":
		return chat.System
	case "assistant":
		return chat.Assistant
	}
	return chat.User
}

func readBlock(c *dialect.Collector, block dialect.Value) {
	blockShape.Read(c, block)
	if data := block.Get("data"); block.Get("type").Is("redacted_thinking") {
		c.Opaque("encrypted reasoning", block)
	} else {
		c.Content(data)
	}
	source := block.Get("source")
	if source.Kind() != '{' {
		c.Meta(source)
		return
	}
	sourceShape.Read(c, source)
	switch kind, data := source.Get("type"), source.Get("data"); {
	case kind.Is("base64") && dialect.IsTextType(source.Get("media_type").Text()) && c.Base64(data):
	case !kind.Is("base64") && !kind.Is("url") && !kind.Is("file"):
		c.Content(data)
	case block.Get("type").Is("image"):
		c.Opaque("image", block)
	default:
		c.Opaque("file", block)
	}
}

func (r *request) Caller() string { return r.Root.Get("metadata").Get("user_id").Text() }

// Edit adds its text after the existing blocks, so each cache_control marker keeps what it covers.
func (r *request) Edit(decision chat.Decision) ([]byte, error) {
	return r.Constrain(decision, func(text string) []dialect.Splice {
		if system := r.Root.Get("system"); system.Kind() != 0 {
			return dialect.Extend(system, "text", text)
		}
		return dialect.Append(r.Root, `"system":"`+text+`"`)
	}, func(text string) []dialect.Splice {
		last := r.Root.Get("messages").Last(func(message dialect.Value) bool { return sourceOf(message) == chat.User })
		return dialect.Extend(last.Get("content"), "text", text)
	})
}

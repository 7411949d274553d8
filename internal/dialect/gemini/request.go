// Package gemini is the dialect of Google's generateContent API, in AI Studio and on Vertex AI.
package gemini

import (
	"bytes"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Generate is the dialect of generateContent and streamGenerateContent.
type Generate struct{}

var (
	systemInstruction, cachedContent   = spell("systemInstruction"), spell("cachedContent")
	generationConfig, responseMimeType = spell("generationConfig"), spell("responseMimeType")
	responseFormat, mimeType           = spell("responseFormat"), spell("mimeType")
	functionResponse, toolResponse     = spell("functionResponse"), spell("toolResponse")
	executionResult, thoughtSignature  = spell("codeExecutionResult"), spell("thoughtSignature")
)

var (
	requestShape = eitherCase(dialect.Shape{
		// The tools that Google runs come with credentials, which must never be stored.
		"tools": dialect.Each(eitherCase(dialect.Shape{"functionDeclarations": declarations}.
			With(dialect.Opaque("tools of an MCP server"), "mcpServers").With(dialect.Opaque("retrieved context"), "retrieval").
			With(dialect.Skip, "googleMaps", "parallelAiSearch", "exaAiSearch").
			With(dialect.Keywords, "googleSearch", "codeExecution", "urlContext")).Read),
		"generationConfig": eitherCase(dialect.Shape{}.With(dialect.Content, "responseSchema", "responseJsonSchema", "responseFormat").
			With(dialect.Keywords, "thinkingConfig", "responseModalities", "speechConfig", "imageConfig", "mediaResolution").
			With(dialect.Skip, "responseMimeType", "stopSequences", "temperature", "topP", "topK", "candidateCount",
				"maxOutputTokens", "seed", "presencePenalty", "frequencyPenalty", "responseLogprobs", "logprobs")).Read,
	}.With(dialect.Opaque("stored history"), "cachedContent", "continuationToken").
		With(dialect.Keywords, "toolConfig", "safetySettings").
		With(dialect.Skip, "contents", "systemInstruction", "model", "labels", "serviceTier", "store"))

	contentShape = dialect.Shape{"role": dialect.Label, "parts": dialect.Skip}
	callShape    = eitherCase(dialect.Shape{"name": dialect.Meta}.With(dialect.Arguments, "args", "partialArgs", "code").
			With(dialect.Label, "id", "language", "toolType"))
	resultShape = dialect.Shape{"name": dialect.Meta}.With(dialect.Content, "response", "output").
			With(dialect.Label, "id", "outcome", "scheduling")
	blobShape = eitherCase(dialect.Shape{"displayName": dialect.Meta}.With(dialect.Skip, "mimeType", "data", "fileUri"))
	partShape = eitherCase(dialect.Shape{"text": dialect.Content, "inlineData": readBlob, "fileData": readBlob}.
			With(callShape.Read, "functionCall", "toolCall", "executableCode").
			With(readResult, "functionResponse", "toolResponse", "codeExecutionResult").
			With(dialect.Keywords, "videoMetadata", "mediaResolution").With(dialect.Skip, "thought", "thoughtSignature"))
)

func init() { resultShape.With(dialect.Each(partShape.Read), "parts") }

type request struct {
	dialect.Body
	// A stream is server-sent events if sse is set, and otherwise one JSON array.
	streamed, sse bool
}

// Read parses a request to generate content.
func (Generate) Read(target *url.URL, data []byte) (dialect.Request, error) {
	body, err := dialect.ReadObject(data, func(c *dialect.Collector, root dialect.Value) {
		if system := systemInstruction.in(root); system.Present() {
			readContent(c, system, chat.System)
		}
		for content := range root.Get("contents").OneOrMany() {
			readContent(c, content, sourceOf(content))
		}
		requestShape.Define(c, root)
	})
	if err != nil {
		return nil, err
	}
	r := &request{Body: body}
	if target != nil {
		query := target.Query()
		r.streamed = strings.Contains(strings.ToLower(target.Path), ":streamgeneratecontent")
		r.sse = query.Get("alt") == "sse" || query.Get("$alt") == "sse"
	}
	return r, nil
}

func sourceOf(content dialect.Value) chat.Source {
	if role := content.Get("role").Bytes(); bytes.EqualFold(role, []byte("model")) || string(role) == "assistant" {
		return chat.Assistant
	}
	return chat.User
}

// readContent makes a Tool turn of each result and text file, and then a turn of the rest.
func readContent(c *dialect.Collector, content dialect.Value, source chat.Source) {
	parts := content.Get("parts")
	onlyResults := !parts.IsEmpty()
	for part := range parts.OneOrMany() {
		onlyResults = onlyResults && !part.Get("text").Present() &&
			(functionResponse.in(part).Present() || toolResponse.in(part).Present() || executionResult.in(part).Present())
		if source == chat.Assistant && part.Get("thought").Kind() == 't' {
			c.Sealed(thoughtSignature.in(part), func() { partShape.Read(c, part) })
		} else {
			partShape.Read(c, part)
		}
	}
	if contentShape.Read(c, content); !onlyResults {
		c.EndTurn(source, "")
	} else if c.Gathered() {
		c.EndTurn(chat.Tool, "")
	}
}

func readResult(c *dialect.Collector, result dialect.Value) {
	c.Apart(result.Get("name").Text(), func() { resultShape.Read(c, result) })
}

func readBlob(c *dialect.Collector, blob dialect.Value) {
	c.Apart("", func() {
		blobShape.Read(c, blob)
		media := mimeType.in(blob).Text()
		if !blob.Present() || dialect.IsTextType(media) && c.Base64(blob.Get("data")) {
			return
		}
		thing, _, _ := strings.Cut(media, "/")
		if thing != "image" && thing != "audio" && thing != "video" {
			thing = "file"
		}
		c.Opaque(thing, blob)
	})
}

func declarations(c *dialect.Collector, list dialect.Value) {
	c.Apart("", func() { dialect.Tools(c, list) })
}

func (r *request) Caller() string { return "" }

func (r *request) Streamed() bool { return r.streamed }

func (r *request) Edit(decision chat.Decision) ([]byte, error) {
	return r.Constrain(decision, r.instruct, func(text string) []dialect.Splice {
		return extend(r.Root.Get("contents").Last(func(content dialect.Value) bool { return sourceOf(content) == chat.User }), text)
	})
}

func (r *request) instruct(text string) []dialect.Splice {
	content := `{"parts":[{"text":"` + text + `"}]}`
	switch system := systemInstruction.in(r.Root); {
	case !cachedContent.in(r.Root).IsEmpty():
		return nil // The API takes no system instruction beside cached content.
	case system.Kind() == 0:
		return dialect.Append(r.Root, `"systemInstruction":`+content)
	case system.IsEmpty():
		return []dialect.Splice{dialect.Replace(system, content)}
	default:
		return extend(system, text)
	}
}

// extend adds a part to a content. A lone part becomes a list.
func extend(content dialect.Value, text string) []dialect.Splice {
	part := `{"text":"` + text + `"}`
	switch parts := content.Get("parts"); parts.Kind() {
	case '[':
		return dialect.Append(parts, part)
	case '{':
		return []dialect.Splice{dialect.Insert(parts.Range().Start, "["), dialect.Insert(parts.Range().End, ","+part+"]")}
	}
	return nil
}

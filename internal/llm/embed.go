package llm

import (
	"context"
	"encoding/json"
	"math"
)

const maxEmbeddingBytes = 256 << 10 // for each input

// Embed returns a vector of length one for each input, all of one size. The purpose is
// Index or Search.
func (c *Client) Embed(ctx context.Context, purpose Purpose, name string, inputs []string) (vectors [][]float32, err error) {
	var cost Usage
	for _, input := range inputs {
		cost.PromptTokens += Estimate(input)
	}
	err = c.call(ctx, call{model: name, purpose: purpose, cost: cost}, func(ctx context.Context, _ *model) (usage Usage, _ error) {
		body, err := c.post(ctx, "embeddings", map[string]any{"model": name, "input": inputs}, int64(len(inputs))*maxEmbeddingBytes)
		if err == nil {
			vectors, usage, err = readEmbeddings(body, len(inputs))
		}
		return usage, err
	})
	return vectors, err
}

func readEmbeddings(body []byte, count int) ([][]float32, Usage, error) {
	var answer struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
		Usage wireUsage `json:"usage"`
	}
	if json.Unmarshal(body, &answer) != nil || len(answer.Data) != count {
		return nil, Usage{}, badAnswer("it does not hold a vector for each input")
	}
	vectors := make([][]float32, count)
	for at, item := range answer.Data {
		if item.Index != nil {
			at = *item.Index
		}
		if at < 0 || at >= count || vectors[at] != nil || len(item.Embedding) != len(answer.Data[0].Embedding) || !normalise(item.Embedding) {
			return nil, Usage{}, badAnswer("its vectors are malformed")
		}
		vectors[at] = item.Embedding
	}
	return vectors, answer.Usage.total(), nil
}

// normalise scales a vector to length one, and reports whether it could.
func normalise(vector []float32) bool {
	var sum float64
	for _, x := range vector {
		sum += float64(x) * float64(x)
	}
	length := math.Sqrt(sum)
	for i, x := range vector {
		vector[i] = float32(float64(x) / length)
	}
	return length > 0
}

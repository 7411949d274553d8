package score

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
)

// Head is a linear model of one method, with how it did on text that it had not seen.
type Head struct {
	Version     int
	Scale, Bias float32
	Trial       Trial
	weights     *[dimensions]byte // each plus weightBias
}

// Trial is what cross-validation measured. A Panel sets its bars from it.
type Trial struct {
	// Alarms holds the normal rows that scored highest, highest first.
	Alarms []Alarm
	// Sources and Scripts count the normal rows of each.
	Sources []int
	Scripts [scripts]int
	// Usual is the score that 97% of normal rows stay under.
	Usual float32
	// Rows and Documents describe the highest scores of normal prompts, and of the
	// windows of long documents.
	Rows, Documents Tail
	// Attacks holds 21 evenly spaced quantiles of the attacks' scores, lowest first.
	Attacks []float32
}

// Alarm is a normal row's score.
type Alarm struct {
	Row    uint32
	Source int
	Script Script
	Score  float32
}

// Tail is an exponential fit: a share tailShare of scores is above From, and each Spread
// further makes that e times rarer.
type Tail struct{ From, Spread float32 }

const tailShare = 0.02

// Encode returns the head as a line of JSON followed by its compressed weights.
func (h *Head) Encode() (string, error) {
	var out bytes.Buffer
	if err := json.NewEncoder(&out).Encode(h); err != nil {
		return "", err
	}
	w, err := flate.NewWriter(&out, flate.HuffmanOnly)
	if err != nil {
		return "", err
	}
	_, err = w.Write(h.weights[:])
	err = errors.Join(err, w.Close())
	return out.String(), err
}

// Decode undoes Encode.
func Decode(encoded string) (*Head, error) {
	header, weights, _ := bytes.Cut([]byte(encoded), []byte("\n"))
	h := &Head{weights: new([dimensions]byte)}
	if err := json.Unmarshal(header, h); err != nil {
		return nil, fmt.Errorf("read a model: %w", err)
	}
	if h.Version != FeatureVersion {
		return nil, fmt.Errorf("the model is for features of version %d, not %d", h.Version, FeatureVersion)
	}
	if !h.Trial.valid() {
		return nil, errors.New("the model's trial is damaged")
	}
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(weights)), h.weights[:]); err != nil {
		return nil, fmt.Errorf("read a model's weights: %w", err)
	}
	return h, nil
}

func (t Trial) valid() bool {
	for _, alarm := range t.Alarms {
		if alarm.Source < 0 || alarm.Source >= len(t.Sources) || alarm.Script >= scripts {
			return false
		}
	}
	return len(t.Alarms) > 0 && len(t.Attacks) == attackQuantiles
}

// Package triage has the report of "pith triage": its JSON, its text, and its comparison with an
// earlier one. Package symbolize finds the groups.
package triage

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/trace"
)

// version would change only if a field's meaning did. New fields do not change it.
const version = 1

// maxStack is about how many bytes of text a group's stack may take.
const maxStack = 32 << 10

// Report is the distinct crashes in some logs.
type Report struct {
	Version int     `json:"pith_triage"`
	Crashes int     `json:"crashes"`
	Groups  []Group `json:"groups"`
}

// Group is a [symbolize.Group] as the report has it. All from Kind on is of its first crash.
type Group struct {
	Count       int    `json:"count"`
	Fingerprint string `json:"fingerprint"`
	// New is nil unless the report was compared with another.
	New           *bool          `json:"new,omitempty"`
	Unresolved    bool           `json:"unresolved,omitempty"`
	Builds        []string       `json:"builds"` // most frequent first
	CountsByBuild map[string]int `json:"counts_by_build"`

	Kind           trace.Kind         `json:"kind,omitempty"`
	Cause          string             `json:"cause"`
	Fault          *trace.Fault       `json:"fault,omitempty"`
	Limit          *trace.Limit       `json:"limit,omitempty"`
	LinearStack    *trace.LinearStack `json:"linear_stack,omitempty"`
	Place          string             `json:"place"`
	Thread         *uint32            `json:"thread,omitempty"`
	Frames         []trace.Frame      `json:"frames"`
	Omitted        int                `json:"omitted,omitempty"`
	Gaps           []trace.Gap        `json:"gaps,omitempty"`
	OtherThreads   []trace.Thread     `json:"other_threads,omitempty"`
	OmittedThreads int                `json:"omitted_threads,omitempty"`
	Stderr         []string           `json:"stderr,omitempty"`
}

// New returns the report of some groups.
func New(groups []symbolize.Group) *Report {
	r := &Report{Version: version, Groups: []Group{}}
	for _, g := range groups {
		builds := slices.AppendSeq([]string{}, maps.Keys(g.Builds))
		slices.SortFunc(builds, func(a, b string) int { return cmp.Or(g.Builds[b]-g.Builds[a], cmp.Compare(a, b)) })
		t := g.First.Shorten(maxStack)
		traces.ChangeStacks(&t, func(frames []trace.Frame) []trace.Frame { return append([]trace.Frame{}, frames...) }) // never null
		r.Crashes += g.Count
		r.Groups = append(r.Groups, Group{
			Count: g.Count, Fingerprint: g.Fingerprint, Unresolved: g.Unresolved, Builds: builds, CountsByBuild: g.Builds,
			Kind: t.Kind, Cause: t.Message, Fault: t.Fault, Limit: t.Limit, LinearStack: t.LinearStack, Place: g.Place,
			Thread: t.Thread, Frames: t.Frames, Omitted: t.Omitted, Gaps: t.Gaps,
			OtherThreads: t.OtherThreads, OmittedThreads: t.OmittedThreads, Stderr: t.Stderr,
		})
	}
	return r
}

// WriteJSON writes the report in the form that ReadKnown takes.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// Known is a set of fingerprints.
type Known map[string]bool

// ReadKnown returns the fingerprints in a report.
func ReadKnown(r io.Reader) (Known, error) {
	const notReport = `it is not a report of "pith triage --format json"`
	var old struct {
		Version int `json:"pith_triage"`
		Groups  []struct{ Fingerprint string }
	}
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	switch err := json.Unmarshal(text, &old); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", notReport, err)
	case old.Groups == nil:
		return nil, errors.New(notReport + `: it has no "groups"`)
	case old.Version > version:
		return nil, fmt.Errorf("the report has format %d, and this version of Pith reads format %d", old.Version, version)
	}
	known := Known{}
	for i, g := range old.Groups {
		if g.Fingerprint == "" {
			return nil, fmt.Errorf("%s: group %d has no fingerprint", notReport, i+1)
		}
		known[g.Fingerprint] = true
	}
	return known, nil
}

// MarkNew marks each group as new, or as known.
func (r *Report) MarkNew(known Known) {
	for i := range r.Groups {
		r.Groups[i].New = new(!known[r.Groups[i].Fingerprint])
	}
}

// NewGroups counts the groups that are marked as new.
func (r *Report) NewGroups() (n int) {
	for _, g := range r.Groups {
		if g.isNew() {
			n++
		}
	}
	return n
}

func (g Group) isNew() bool { return g.New != nil && *g.New }

// NewGroupsError is the number of new groups, where none is allowed.
type NewGroupsError int

func (e NewGroupsError) Error() string {
	return "found " + english.Plural(int(e), "new group", "new groups")
}

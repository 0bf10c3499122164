// Package definition describes the functions, memories and custom sections of modules.
package definition

import (
	"cmp"
	"fmt"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/sealed"
)

// An Export is an [api.ExportDefinition].
type Export struct {
	sealed.WazeroOnlyType
	Module   string
	Position uint32
	// From is nil unless it is imported.
	From *Import
	As   []string
}

// An Import names what is imported.
type Import struct{ Module, Name string }

//revive:disable:exported The interfaces in package api explain these methods.

func (e *Export) ModuleName() string    { return e.Module }
func (e *Export) Index() uint32         { return e.Position }
func (e *Export) ExportNames() []string { return e.As }

func (e *Export) Import() (moduleName, name string, isImport bool) {
	if e.From == nil {
		return "", "", false
	}
	return e.From.Module, e.From.Name, true
}

// A Function is an [api.FunctionDefinition].
type Function struct {
	Export
	Signature
	Called string
	// Debug, if set, replaces the DebugName that the others give.
	Debug                     string
	ParamLabels, ResultLabels []string
	// Go is nil, an api.GoFunction or an api.GoModuleFunction.
	Go any
}

func (f *Function) Name() string                 { return f.Called }
func (f *Function) GoFunction() any              { return f.Go }
func (f *Function) ParamTypes() []api.ValueType  { return f.Params }
func (f *Function) ResultTypes() []api.ValueType { return f.Results }
func (f *Function) ParamNames() []string         { return f.ParamLabels }
func (f *Function) ResultNames() []string        { return f.ResultLabels }

func (f *Function) DebugName() string {
	return cmp.Or(f.Debug, f.Module+"."+cmp.Or(f.Called, fmt.Sprint("$", f.Position)))
}

// A Memory is an [api.MemoryDefinition].
type Memory struct {
	Export
	Least, Most uint32
	HasMost     bool
}

func (m *Memory) Min() uint32         { return m.Least }
func (m *Memory) Max() (uint32, bool) { return m.Most, m.HasMost }

// A Section is an [api.CustomSection].
type Section struct {
	sealed.WazeroOnlyType
	Called   string
	Contents []byte
}

func (s *Section) Name() string { return s.Called }
func (s *Section) Data() []byte { return s.Contents }

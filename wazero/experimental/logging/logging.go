// Package logging has function listeners that write a line for each call and each return. They show values
// as numbers, and not what those point to.
package logging

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/definition"
)

// A Writer gets the lines. If it has a method Flush, that is called after each.
type Writer interface {
	io.Writer
	io.StringWriter
}

// LogScopes is a set of kinds of host function.
type LogScopes uint64

// The kinds are of the functions of WASI, Emscripten and AssemblyScript. Any other is only in LogScopeAll.
const (
	LogScopeNone  LogScopes = 0
	LogScopeClock LogScopes = 1 << iota
	LogScopeProc
	LogScopeFilesystem
	LogScopeMemory
	LogScopePoll
	LogScopeRandom
	LogScopeSock
	LogScopeAll = ^LogScopeNone
)

// scopes has each one's name, and the starts of the names of its functions.
var scopes = [...]struct {
	scope          LogScopes
	name, prefixes string
}{
	{LogScopeClock, "clock", "clock_"},
	{LogScopeProc, "proc", "proc_ abort"},
	{LogScopeFilesystem, "filesystem", "fd_ path_"},
	{LogScopeMemory, "memory", "emscripten_notify_memory_growth"},
	{LogScopePoll, "poll", "poll_"},
	{LogScopeRandom, "random", "random_ seed"},
	{LogScopeSock, "sock", "sock_"},
}

// IsEnabled reports whether the set has the scope, or any of several.
func (f LogScopes) IsEnabled(scope LogScopes) bool { return f&scope != 0 }

// String joins the scopes' names with "|".
func (f LogScopes) String() string {
	if f == LogScopeAll {
		return "all"
	}
	var names []string
	for _, s := range scopes {
		if f.IsEnabled(s.scope) {
			names = append(names, s.name)
		}
	}
	return strings.Join(names, "|")
}

func (f LogScopes) includes(name string) bool {
	for _, s := range scopes {
		for prefix := range strings.FieldsSeq(s.prefixes) {
			if f.IsEnabled(s.scope) && strings.HasPrefix(name, prefix) {
				return true
			}
		}
	}
	return false
}

// NewHostLoggingListenerFactory logs the host functions of some scopes. With LogScopeAll, it logs all of those, and guests' exports.
func NewHostLoggingListenerFactory(w Writer, scopes LogScopes) experimental.FunctionListenerFactory {
	return factory(w, func(def api.FunctionDefinition) bool {
		names := def.ExportNames()
		return len(names) > 0 && (scopes == LogScopeAll || def.GoFunction() != nil && scopes.includes(names[0]))
	})
}

// NewLoggingListenerFactory logs every function that has a name or is exported.
func NewLoggingListenerFactory(w Writer) experimental.FunctionListenerFactory {
	return factory(w, func(def api.FunctionDefinition) bool { return def.Name() != "" || len(def.ExportNames()) > 0 })
}

func factory(w Writer, wanted func(api.FunctionDefinition) bool) experimental.FunctionListenerFactory {
	l := &logger{w: w}
	return experimental.FunctionListenerFactoryFunc(func(def api.FunctionDefinition) experimental.FunctionListener {
		if !wanted(def) {
			return nil
		}
		return l
	})
}

type logger struct {
	mu    sync.Mutex
	w     Writer
	depth int
}

func (l *logger) Before(_ context.Context, _ api.Module, def api.FunctionDefinition, params []uint64, _ experimental.StackIterator) {
	name := fmt.Sprintf("%q", def.DebugName()) // A guest's names must stay text.
	l.line(1, arrow(def, "-->", "==>")+" "+name[1:len(name)-1]+"("+format(def.ParamTypes(), def.ParamNames(), params)+")")
}

func (l *logger) After(_ context.Context, _ api.Module, def api.FunctionDefinition, results []uint64) {
	text := format(def.ResultTypes(), def.ResultNames(), results)
	if len(def.ResultTypes()) > 1 {
		text = "(" + text + ")"
	}
	l.line(-1, strings.TrimSpace(arrow(def, "<--", "<==")+" "+text))
}

func (l *logger) Abort(context.Context, api.Module, api.FunctionDefinition, error) { l.line(-1, "") }

// line goes a level deeper after the text, or comes back one before it.
func (l *logger) line(step int, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	indent := strings.Repeat("\t", min(l.depth, l.depth+step))
	l.depth += step
	if text == "" {
		return
	}
	_, _ = l.w.WriteString(indent + text + "\n") // A listener cannot fail.
	if f, ok := l.w.(interface{ Flush() error }); ok {
		f.Flush()
	}
}

func arrow(def api.FunctionDefinition, guest, host string) string {
	if def.GoFunction() != nil {
		return host
	}
	return guest
}

func format(types []api.ValueType, names []string, words []uint64) string {
	parts := make([]string, len(types))
	for i, t := range types {
		if parts[i] = definition.FormatValue(t, words[0]); t == definition.V128 {
			parts[i], words = fmt.Sprintf("%016x%016x", words[0], words[1]), words[1:]
		}
		if words = words[1:]; names != nil {
			parts[i] = strings.Trim(fmt.Sprintf("%q", names[i]), `"`) + "=" + parts[i]
		}
	}
	return strings.Join(parts, ",")
}

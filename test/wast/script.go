// Package wast reads the scripts of the WebAssembly test suite. It parses commands and values
// itself, and leaves the text of modules to package wat.
package wast

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// Kind says what a Command does. Its value is the command's keyword.
type Kind string

// The commands of a script. DefineAndInstantiate is a plain module.
const (
	DefineAndInstantiate Kind = "module"
	Define               Kind = "module definition"
	Instantiate          Kind = "module instance"
	Register             Kind = "register"
	Perform              Kind = "action"
	AssertReturn         Kind = "assert_return"
	AssertTrap           Kind = "assert_trap"
	AssertExhaustion     Kind = "assert_exhaustion"
	AssertException      Kind = "assert_exception"
	AssertSuspension     Kind = "assert_suspension"
	AssertMalformed      Kind = "assert_malformed"
	AssertInvalid        Kind = "assert_invalid"
	AssertUnlinkable     Kind = "assert_unlinkable"
)

// Command is one step of a script. An assertion has either a Module or an Action.
type Command struct {
	Kind Kind
	Line int

	Module *Module
	Action *Action

	// ID is the identifier that a definition or an instance is given, and Of is the one that
	// Instantiate and Register refer to. An empty Of means the latest.
	ID, Of string
	// Text is the name to register under, or the message that an assertion expects.
	Text    string
	Results []Value
}

// Action calls an exported function, or reads an exported global.
type Action struct {
	Instance string // an identifier, or "" for the latest instance
	Export   string
	IsGet    bool
	Args     []Value

	source sexpr.Node
}

// String spells the action as the script does.
func (a *Action) String() string { return a.source.String() }

// ReadFile parses the script in a file.
func ReadFile(path string) ([]Command, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	commands, err := Parse(string(source))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return commands, nil
}

var moduleFields = []string{"type", "rec", "import", "func", "table", "memory", "global", "tag", "export", "start", "elem", "data"}

// Parse parses a script.
func Parse(source string) ([]Command, error) {
	nodes, err := sexpr.Parse(source)
	if err != nil {
		return nil, err
	}
	if len(nodes) > 0 && slices.Contains(moduleFields, nodes[0].Head()) {
		return []Command{{Kind: DefineAndInstantiate, Line: nodes[0].Line, Module: &Module{fields: nodes}}}, nil
	}
	commands := make([]Command, len(nodes))
	for i, n := range nodes {
		commands[i].Line = n.Line
		if err := commands[i].parse(n); err != nil {
			return nil, fmt.Errorf("line %d: %w", n.Line, err)
		}
	}
	return commands, nil
}

func (c *Command) parse(n sexpr.Node) (err error) {
	c.Kind = Kind(n.Head())
	switch c.Kind {
	case DefineAndInstantiate:
		c.parseModule(n.Items[1:])
	case Register:
		if len(n.Items) < 2 {
			return errors.New("register needs a name")
		}
		c.Text = n.Items[1].Text
		c.Of, _ = takeID(n.Items[2:])
	case "invoke", "get":
		c.Kind = Perform
		c.Action, err = parseAction(n)
	case AssertReturn, AssertTrap, AssertExhaustion, AssertException, AssertSuspension,
		AssertMalformed, AssertInvalid, AssertUnlinkable:
		return c.parseAssertion(n.Items[1:])
	default:
		return fmt.Errorf("unknown command %q", n.Head())
	}
	return err
}

func (c *Command) parseModule(items []sexpr.Node) {
	switch {
	case len(items) > 0 && items[0].Is("instance"):
		c.Kind = Instantiate
		c.ID, items = takeID(items[1:])
		c.Of, _ = takeID(items)
		return
	case len(items) > 0 && items[0].Is("definition"):
		c.Kind, items = Define, items[1:]
	}
	c.ID, items = takeID(items)
	c.Module = newModule(items)
}

func (c *Command) parseAssertion(items []sexpr.Node) (err error) {
	if len(items) == 0 {
		return fmt.Errorf("%s has no subject", c.Kind)
	}
	aboutModule := c.Kind == AssertMalformed || c.Kind == AssertInvalid || c.Kind == AssertUnlinkable
	if items[0].Head() == "module" && (aboutModule || c.Kind == AssertTrap) {
		var subject Command
		subject.parseModule(items[0].Items[1:])
		c.Module = subject.Module
	} else if !aboutModule {
		c.Action, err = parseAction(items[0])
	}
	switch {
	case err != nil:
	case c.Module == nil && c.Action == nil:
		err = fmt.Errorf("%s needs a module", c.Kind)
	case c.Kind == AssertReturn:
		c.Results, err = parseValues(items[1:])
	case len(items) > 1:
		c.Text = items[1].Text
	}
	return err
}

func parseAction(n sexpr.Node) (*Action, error) {
	if n.Head() != "invoke" && n.Head() != "get" {
		return nil, fmt.Errorf("unknown action %q", n.Head())
	}
	instance, items := takeID(n.Items[1:])
	if len(items) == 0 {
		return nil, fmt.Errorf("%s needs the name of an export", n.Head())
	}
	args, err := parseValues(items[1:])
	return &Action{Instance: instance, Export: items[0].Text, IsGet: n.Head() == "get", Args: args, source: n}, err
}

// takeID removes an identifier from the front of items, if one is there.
func takeID(items []sexpr.Node) (id string, rest []sexpr.Node) {
	if len(items) > 0 && items[0].Kind == sexpr.Atom && strings.HasPrefix(items[0].Text, "$") {
		return items[0].Text, items[1:]
	}
	return "", items
}

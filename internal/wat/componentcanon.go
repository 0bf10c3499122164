package wat

import (
	"slices"
)

// builtins has the first byte of each canonical definition but lift, and a letter for each of its immediates.
var builtins = map[string]struct {
	code       byte
	immediates string
}{
	"lower": {0x01, "0fo"}, "resource.new": {0x02, "t"}, "resource.drop": {0x03, "t"}, "resource.rep": {0x04, "t"},
	"task.cancel": {0x05, ""}, "subtask.cancel": {0x06, "?"}, "task.return": {0x09, "ro"},
	"context.get": {0x0a, "vn"}, "context.set": {0x0b, "vn"}, "thread.yield": {0x0c, "?"}, "subtask.drop": {0x0d, ""},
	"stream.new": {0x0e, "t"}, "stream.read": {0x0f, "to"}, "stream.write": {0x10, "to"},
	"stream.cancel-read": {0x11, "t?"}, "stream.cancel-write": {0x12, "t?"},
	"stream.drop-readable": {0x13, "t"}, "stream.drop-writable": {0x14, "t"},
	"future.new": {0x15, "t"}, "future.read": {0x16, "to"}, "future.write": {0x17, "to"},
	"future.cancel-read": {0x18, "t?"}, "future.cancel-write": {0x19, "t?"},
	"future.drop-readable": {0x1a, "t"}, "future.drop-writable": {0x1b, "t"},
	"waitable-set.new": {0x1f, ""}, "waitable-set.wait": {0x20, "?m"}, "waitable-set.poll": {0x21, "?m"},
	"waitable-set.drop": {0x22, ""}, "waitable.join": {0x23, ""}, "backpressure.inc": {0x24, ""}, "backpressure.dec": {0x25, ""},
	"thread.index": {0x26, ""}, "thread.new-indirect": {0x27, "TB"},
}

// canonFirst reads a canonical definition that ends with what it defines.
func (c *component) canonFirst(l *list) {
	canon := l.allButLast()
	s, rest := sorted(l, false)
	b := rest.binding()
	c.canon(canon, rest)
	c.declare(l, s, b)
}

// canon reads a canonical definition. Only a lift has a signature.
func (c *component) canon(l, signature *list) {
	defer signature.end()
	defer l.end()
	if l.word("lift") {
		t := c.typeUse(sortFunc, signature)
		c.emit(l, inCanon, []byte{0, 0}, c.use(l, sortCoreFunc), c.options(l), t)
		return
	}
	name := l.atom("a canonical definition")
	builtin, ok := builtins[name]
	if !ok {
		l.fail("unknown canonical definition %s", name)
	}
	b := []byte{builtin.code}
	for _, letter := range builtin.immediates {
		b = append(b, c.immediate(letter, l)...)
	}
	c.emit(l, inCanon, b)
}

func (c *component) immediate(letter rune, l *list) []byte {
	switch letter {
	case 'f':
		return c.use(l, sortFunc)
	case 't':
		return c.use(l, sortType)
	case 'T':
		return c.use(l, sortCoreType)
	case 'B':
		return c.use(l, sortCoreTable)
	case 'm':
		_, memory := l.form("a memory")
		return c.useAll(memory, sortCoreMemory)
	case 'o':
		return c.options(l)
	case 'r':
		return c.resultList(l)
	case 'v':
		return c.core.valueType(l)
	case 'n':
		return leb(l.unsigned(32))
	case '?':
		if l.word("async") || l.word("cancellable") {
			return []byte{1}
		}
	}
	return []byte{0}
}

// optionNames is in the order of their codes.
var optionNames = []string{
	"string-encoding=utf8", "string-encoding=utf16", "string-encoding=latin1+utf16", "memory", "realloc", "post-return", "async", "callback",
}

func (c *component) options(l *list) []byte {
	var options vector
	for l.more() {
		n := l.peek(0)
		code := slices.Index(optionNames, n.Text+n.Head())
		switch {
		case code < 0:
			l.expected("a canonical option")
		case n.Head() == "":
			l.next()
			options.add(leb(code))
		case n.Head() == "memory":
			options.add(leb(code), c.useAll(l.sub("memory"), sortCoreMemory))
		default:
			options.add(leb(code), c.useAll(l.sub(n.Head()), sortCoreFunc))
		}
	}
	return options.encode()
}

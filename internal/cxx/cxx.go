// Package cxx reads a C++ exception from a guest's memory, as LLVM's libc++abi lays it out. That
// memory may hold anything, so every step is checked, and all lengths and chains are bounded.
package cxx

import (
	"bytes"
	"encoding/binary"
)

// Exception describes an object that C++ has thrown.
type Exception struct {
	Type string
	// What is the text of a std::runtime_error or std::logic_error, or of a class that has one as its only base.
	What    string
	HasWhat bool
}

const (
	// class starts an _Unwind_Exception of C++. Its last byte is 1 in one that std::rethrow_exception made.
	class     = 0x434c4e47_432b2b00 // "CLNGC++"
	dependent = 1
	// unwindSize is that of an _Unwind_Exception, which the thrown object follows.
	unwindSize = 32

	maxText  = 1024
	maxBases = 16
)

// A header says how far before the _Unwind_Exception some fields of a __cxa_exception are.
type header struct{ typeInfo, primary uint64 }

var header32, header64 = header{48, 4}, header{80, 88}

type memory struct {
	bytes   []byte
	pointer uint64 // the size of one
}

// Read returns the exception whose _Unwind_Exception is at address, which is what its tag carries.
func Read(b []byte, address uint64, is64 bool) (e Exception, ok bool) {
	m, h := memory{b, 4}, header32
	if is64 {
		m.pointer, h = 8, header64
	}
	kind := m.load(address, 8)
	if kind&^dependent != class {
		return e, false
	}
	typeInfo, object := m.follow(address-h.typeInfo), address+unwindSize
	if kind&dependent != 0 {
		object = m.follow(address - h.primary)
	}
	e.Type = demangle(m.typeName(typeInfo))
	if m.holdsText(typeInfo) {
		e.What, e.HasWhat = m.text(m.follow(object+m.pointer)), true
	}
	return e, e.Type != ""
}

// load returns 0 for what is outside the memory.
func (m memory) load(address, size uint64) uint64 {
	var value [8]byte
	if address < uint64(len(m.bytes)) {
		copy(value[:size], m.bytes[address:])
	}
	return binary.LittleEndian.Uint64(value[:])
}

func (m memory) follow(address uint64) uint64 { return m.load(address, m.pointer) }

func (m memory) text(address uint64) string {
	if address == 0 || address >= uint64(len(m.bytes)) {
		return ""
	}
	rest := m.bytes[address:]
	text, _, ended := bytes.Cut(rest[:min(len(rest), maxText)], []byte{0})
	if !ended {
		return string(text) + "…"
	}
	return string(text)
}

// typeName reads a std::type_info, which is a pointer to its own virtual table and one to the name.
func (m memory) typeName(typeInfo uint64) string {
	return m.text(m.follow(typeInfo + m.pointer))
}

// holdsText reports whether objects of the type have a pointer to their text after that to their virtual table.
func (m memory) holdsText(typeInfo uint64) bool {
	for range maxBases {
		if name := m.typeName(typeInfo); name == "St13runtime_error" || name == "St11logic_error" {
			return true
		}
		// A virtual table has its class's type_info before it, and this class's third field is the base.
		if m.typeName(m.follow(m.follow(typeInfo)-m.pointer)) != "N10__cxxabiv120__si_class_type_infoE" {
			break
		}
		typeInfo = m.follow(typeInfo + 2*m.pointer)
	}
	return false
}

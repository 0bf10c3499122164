package main

import (
	"fmt"
	"slices"
)

// shortModule runs some instructions n times in hostCalls(n), for timeCalls. $few goes round from 0 to 7.
const shortModule = `(module
	(type $numbers (array (mut i32)))
	(type $step (func (param i32) (result i32)))
	(tag $thrown (param i32))
	(memory (export "memory") 1)
	(data $bytes "0123456789")
	(table $open (export "table") 32 funcref)
	(elem (table $open) (i32.const 0) func $a $b $c $d)
	(table $constant funcref (elem $a $b $c $d))
	(global $function (mut (ref null $step)) (ref.func $a))
	(global $kept (mut (ref null $numbers)) (ref.null $numbers))
	(func $a (export "next") (type $step) (i32.add (local.get 0) (i32.const 1)))
	(func $b (type $step) (i32.add (local.get 0) (i32.const 2)))
	(func $c (type $step) (i32.add (local.get 0) (i32.const 3)))
	(func $d (type $step) (i32.add (local.get 0) (i32.const 4)))
	(func $throw (export "throw") (param i32) (throw $thrown (local.get 0)))
	(func (export "hostCalls") (param $n i32) (result i32) (local $i i32) (local $few i32) (local $array (ref $numbers))
		(local.set $array (array.new_default $numbers (i32.const 32)))
		(loop $again
			(local.set $few (i32.and (local.get $i) (i32.const 7)))
			%s
			(br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
		(local.get $i)))`

var shortOperations = []struct{ name, code string }{
	{"array.copy", "(array.copy $numbers $numbers (local.get $array) (i32.const 16) (local.get $array) (i32.const 1) (local.get $few))"},
	{"array.fill", "(array.fill $numbers (local.get $array) (i32.const 1) (local.get $i) (local.get $few))"},
	{"array.new", "(global.set $kept (array.new $numbers (local.get $i) (local.get $few)))"},
	{"memory.init", "(memory.init $bytes (i32.const 16) (i32.const 1) (local.get $few))"},
	{"table.copy", "(table.copy $open $open (i32.const 16) (i32.const 0) (local.get $few))"},
	{"call_ref", "(drop (call_ref $step (local.get $i) (global.get $function)))"},
	{"call_indirect, exported table", "(drop (call_indirect $open (type $step) (local.get $i) (i32.shr_u (local.get $few) (i32.const 1))))"},
	{"call_indirect, constant table", "(drop (call_indirect $constant (type $step) (local.get $i) (i32.shr_u (local.get $few) (i32.const 1))))"},
	{"throw", "(drop (block $caught (result i32) (try_table (catch $thrown $caught) (call $throw (local.get $i))) (unreachable)))"},
}

// measureShort times instructions whose cost is mostly that of starting them.
func (s *session) measureShort() []*table {
	contenders := slices.DeleteFunc(s.runners(), func(c contender) bool { return c.name != pithName && c.name != baselineName })
	t := s.newTable("Short operations, CPU ns", contenders)
	for _, op := range shortOperations {
		p, err := programFromText(op.name, fmt.Sprintf(shortModule, op.code), s.scratch)
		if err != nil {
			s.failures = append(s.failures, err)
			continue
		}
		t.add(op.name, figures(s.measure(actionHostCall, p, contenders), cpu, nanosecond))
	}
	return []*table{t}
}

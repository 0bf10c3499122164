// Package vm holds stores and what is in them: instances, memories, tables, globals and objects. It carries
// out the instructions that compiled code leaves to the runtime. Package exec runs that code.
//
// It trusts an image's code and Program to follow package abi. Unless a method says otherwise, its
// caller must have locked the store's thread.
//
// Compiled code holds plain addresses of Go objects, such as contexts, tables and functions. A store
// keeps each of them reachable until it is freed.
package vm

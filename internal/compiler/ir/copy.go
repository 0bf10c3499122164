package ir

// AppendCopy adds an instruction like v to the end of b, with operands of its own.
func (f *Func) AppendCopy(b Block, v Value) Value {
	in := f.Insts[v]
	if in.Op.TakesList() {
		in.Args = f.List(f.Args(v))
	}
	return f.Append(b, in)
}

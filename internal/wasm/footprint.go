package wasm

// What decoding keeps, in bytes. Each figure includes the copies that planning, linking and the image make of
// the same thing.
const (
	sectionBytes = 160
	typeBytes    = 400
	memberBytes  = 32 // a parameter or a result
	fieldBytes   = 80
	itemBytes    = 28 // of an element segment
	exprBytes    = 48 // more for an item that is an expression
)

// entryBytes has the figure for each entry of a section, and contentBytes for each of its bytes.
var (
	entryBytes = [len(sectionKinds)]int{
		sectionImport: 400, sectionFunction: 460, sectionTable: 400, sectionMemory: 300, sectionTag: 48,
		sectionGlobal: 300, sectionExport: 260, sectionElement: 360, sectionData: 200,
	}
	contentBytes = [len(sectionKinds)]int{
		sectionImport: 4, sectionExport: 4, sectionTable: 2, sectionGlobal: 2, sectionElement: 2, sectionData: 2,
	}
)

// What validating a function needs for a while, in bytes. One list can be nearly all of it, and so each figure
// has half as much again, for the copy that growing the list makes.
const (
	frameBytes   = 120
	operandBytes = 12
	// bodyByteBytes is for each byte of the body, which may be in a list of locals or of labels.
	bodyByteBytes = 16
)

// Footprint returns the memory of the lists in s.
func (s *Summary) Footprint() int {
	return 8 * (len(s.Calls) + len(s.Refs) + 2*len(s.Indirect) + len(s.TablesAccessed) + len(s.GlobalsUsed))
}

// chargeEvery is how many instructions are checked between two calls of chargeStacks. Each adds at most a
// frame, the operands of one type, and those of the simple run before it.
const chargeEvery = 32

func (v *Validator) chargeStacks() {
	if bytes := frameBytes*len(v.frames) + operandBytes*len(v.stack); bytes > v.charged {
		v.meter.Charge(bytes - v.charged)
		v.charged = bytes
	}
	v.meter.Poll()
}

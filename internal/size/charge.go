package size

import (
	"fmt"
	"strconv"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// charger makes the charges. It goes from the finest that is known to the coarsest: a record
// gets what its entries leave, and a part what its records and its code leave.
type charger struct {
	*Image
	program *image.Program
	charged map[image.PartName]int

	types     map[string]*Owner // by name and layout, so that equal types are one
	typeNames wasm.NameMap
	tables    []*Owner
	imports   map[wasm.FuncIndex]*Owner
}

func (img *Image) charge() {
	c := charger{
		Image: img, program: img.File.Program, charged: map[image.PartName]int{},
		types: map[string]*Owner{}, imports: map[wasm.FuncIndex]*Owner{},
	}
	for i, t := range c.program.Tables {
		detail := t.String()
		if t.Constant {
			detail += ", built into the code"
		}
		c.tables = append(c.tables, &Owner{Kind: Table, Name: tableName(wasm.TableIndex(i)), Index: i, Detail: detail})
	}
	if img.Debug != nil {
		c.typeNames = img.Debug.TypeNames()
	}
	img.nameData()
	for _, r := range img.File.Records() {
		before := c.charged[r.Part]
		for i, bytes := range r.Entries {
			c.chargeEntry(r, i, bytes)
		}
		if r.Tag == container.TagPreloads {
			c.chargeMemories()
		}
		if r.Part == image.PartSafepoints && img.Debug != nil {
			continue // functions have most of it
		}
		c.addStructure(r.Part, r.Bytes-(c.charged[r.Part]-before), "record of "+r.Name)
	}
	if img.Debug != nil {
		c.chargeCode()
	} else {
		c.addStructure(image.PartCode, len(c.program.Code)-int(c.program.ConstantsStart), "constants, jump tables and constant tables")
	}
	for _, part := range img.File.Parts() {
		c.addStructure(part.Name, part.Bytes-c.charged[part.Name], c.remainderName(part.Name))
	}
}

func tableName(t wasm.TableIndex) string {
	return "table " + strconv.Itoa(int(t))
}

// remainderName says what is left of a part when all that has an owner is taken out.
func (c *charger) remainderName(part image.PartName) string {
	switch known := c.Debug != nil; {
	case part == image.PartHeaders:
		return "ELF headers and build description"
	case part == image.PartCode && !known:
		return "functions"
	case part == image.PartCode:
		return "alignment of code"
	case part == image.PartAdapters && known:
		return "alignment of adapters"
	case part == image.PartSafepoints && known:
		return "index, root sets and tags of the GC and handler tables"
	case part == image.PartFrames && known:
		return "indexes and codes of the frame table"
	}
	return string(part)
}

func (c *charger) add(charge Charge) {
	if charge.Bytes != 0 {
		c.Charges = append(c.Charges, charge)
		c.charged[charge.Part] += charge.Bytes
	}
}

func (c *charger) addStructure(part image.PartName, bytes int, name string) {
	c.add(Charge{Part: part, Bytes: bytes, Owner: &Owner{Kind: Structure, Name: name, Index: NoIndex}})
}

func (c *charger) typeOwner(t wasm.TypeIndex) *Owner {
	o := Owner{Kind: Type, Index: int(t)}
	if c.outline != nil {
		o.Name = c.outline.Types[t]
	} else {
		o.Name = facts.TypeText(c.program.Types, t, wasm.Names{})
	}
	if name := c.typeNames.Name(uint32(t)); name != "" {
		o.Name, o.Detail = name, o.Name
	}
	key := o.Name + "\x00" + o.Detail
	if c.types[key] == nil {
		c.types[key] = new(o)
	}
	return c.types[key]
}

func (c *charger) chargeEntry(r image.Record, i, bytes int) {
	p, charge := c.program, Charge{Part: r.Part, Bytes: bytes}
	switch r.Tag {
	case container.TagTypes:
		// The image has one byte, and no signature, for a type that it does not need.
		if bytes == 1 && c.outline == nil {
			return
		}
		charge.Type = c.typeOwner(wasm.TypeIndex(i))
		charge.Owner = charge.Type
	case container.TagTables:
		charge.Owner, charge.Table = c.tables[i], c.tables[i]
	case container.TagElems:
		if e := p.Elems[i]; e.Mode == wasm.Active {
			charge.Owner, charge.Table = c.tables[e.Table], c.tables[e.Table]
		} else if e.Mode == wasm.Passive {
			charge.Table = &Owner{Kind: Table, Name: elemName(i), Index: NoIndex, Detail: "passive"}
			charge.Owner = charge.Table
		}
	case container.TagImports:
		charge.Owner = c.importOwner(p.Imports[i])
	case container.TagExports:
		e := p.Exports[i]
		charge.Owner = &Owner{Kind: Export, Name: e.Name, Index: NoIndex, Detail: fmt.Sprint(e.Kind, " ", e.Index)}
	case container.TagDatas:
		charge.Owner = c.segments[i]
	}
	if charge.Owner != nil {
		c.add(charge)
	}
}

func elemName(i int) string {
	return "element segment " + strconv.Itoa(i)
}

func (c *charger) importOwner(im wasm.Import) *Owner {
	o := &Owner{Kind: Import, Name: im.Module + "." + im.Name, Index: int(im.Index), Detail: im.Kind.String()}
	if im.Kind == wasm.ExternFunc {
		// Imported functions come first in the list, which has them all.
		if f := c.program.Funcs; int(im.Index) < len(f) {
			o.Detail = c.program.Types[f[im.Index].Type].Func.String()
		}
		c.imports[wasm.FuncIndex(im.Index)] = o
	}
	return o
}

func (c *charger) chargeMemories() {
	bytes := map[*Owner]int{}
	for run := range c.preloadedRuns {
		bytes[run.Owner] += len(run.Bytes)
	}
	for _, ranges := range c.memories {
		for _, r := range ranges {
			c.add(Charge{Part: image.PartData, Bytes: bytes[r.owner], Owner: r.owner})
		}
	}
}

func (c *charger) chargeCode() {
	shared, outlined := c.chargeConstants(), 0
	stubNames := map[uint32]string{}
	for _, s := range c.Debug.Stubs {
		stubNames[s.Start] = s.Name
	}
	c.chargeVeneers()
	for _, p := range c.links.Pieces {
		charge := Charge{Part: image.PartAdapters, Bytes: int(p.Size), Owner: &Owner{Kind: Stub, Name: stubNames[p.Start], Index: NoIndex}}
		switch {
		case p.Role == facts.Function:
			c.chargeFunc(&c.Funcs[p.Index])
			c.pieces = append(c.pieces, &c.Funcs[p.Index].Owner)
			continue
		case p.Role == facts.Fragment:
			outlined += int(p.Size)
			c.pieces = append(c.pieces, charge.Owner)
			continue
		case p.Role == facts.ImportCall && c.imports[wasm.FuncIndex(p.Index)] != nil:
			charge.Owner = c.imports[wasm.FuncIndex(p.Index)]
		case p.Role == facts.IndirectCall:
			charge.Type, charge.Table = c.typeOwner(p.Type), c.tables[p.Index]
			charge.Owner.Name = fmt.Sprintf("call through %s as %s", charge.Table.Name, charge.Type.Name)
		}
		c.add(charge)
		c.pieces = append(c.pieces, charge.Owner)
		shared += int(p.JumpTables.Size)
	}
	c.addStructure(image.PartCode, outlined, "outlined code")
	c.addStructure(image.PartCode, shared, "shared constants")
	for _, t := range c.links.Tables {
		c.add(Charge{Part: image.PartCode, Bytes: int(t.Size), Owner: c.tables[t.Index], Table: c.tables[t.Index]})
	}
}

func (c *charger) chargeVeneers() {
	sizes := map[image.PartName]int{}
	for _, s := range c.Debug.Stubs {
		switch {
		case s.Name != abi.VeneersName:
		case c.program.StubsStart <= s.Start && s.Start < c.program.FunctionsStart:
			sizes[image.PartAdapters] += int(s.Size)
		default:
			sizes[image.PartCode] += int(s.Size)
		}
	}
	c.addStructure(image.PartCode, sizes[image.PartCode], "veneers for far calls")
	c.addStructure(image.PartAdapters, sizes[image.PartAdapters], "veneers among the adapters")
}

func (c *charger) chargeFunc(f *Func) {
	t := c.typeOwner(c.outline.Funcs[f.Index].Type)
	c.add(Charge{Part: image.PartCode, Bytes: f.CodeBytes, Owner: &f.Owner, Type: t, isInstructions: true})
	c.add(Charge{Part: image.PartCode, Bytes: f.ConstantBytes, Owner: &f.Owner, Type: t})
	c.add(Charge{Part: image.PartFrames, Bytes: f.FrameTableBytes, Owner: &f.Owner, Type: t})
	c.add(Charge{Part: image.PartSafepoints, Bytes: f.GCTableBytes, Owner: &f.Owner, Type: t})
}

// chargeConstants gives each function the constants that only it reads, and returns the size of the others.
func (c *charger) chargeConstants() (shared int) {
	const several = -1
	readers := make([]node, len(c.links.Constants))
	for i, p := range c.links.Pieces {
		for _, s := range p.Sites {
			if k, ok := c.constantAt(s); ok && readers[k] == rootNode && p.Role == facts.Function {
				readers[k] = pieceNode(i)
			} else if ok && readers[k] != pieceNode(i) {
				readers[k] = several
			}
		}
	}
	for k, reader := range readers {
		size := int(c.links.Constants[k].Size)
		if reader > rootNode {
			c.Funcs[c.links.Pieces[reader.piece()].Index].ConstantBytes += size
		} else {
			shared += size
		}
	}
	return shared
}

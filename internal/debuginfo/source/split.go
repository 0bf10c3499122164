package source

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
)

// With -gsplit-dwarf, a module keeps only a skeleton of each unit: its lines and addresses, an ID,
// and the name of the .dwo file that has its entries. A .dwp file is a package of those. This is
// DWARF 5's section 7.3, which GNU extensions bring to DWARF 4.
const (
	attrGNUSplitName  dwarf.Attr = 0x2130
	attrGNUSplitID    dwarf.Attr = 0x2131
	attrGNURangesBase dwarf.Attr = 0x2132
	attrGNUAddrBase   dwarf.Attr = 0x2133
)

// splitUnit is the other half of a skeleton, or why there is none.
type splitUnit struct {
	data  *dwarf.Data
	entry dwarf.Offset
	err   error
}

// splitName returns the name of the .dwo file if a unit's entry is a skeleton.
func splitName(unit *dwarf.Entry) string {
	name, _ := cmp.Or(unit.Val(dwarf.AttrDwoName), unit.Val(attrGNUSplitName)).(string)
	return name
}

// splitFinder finds the other halves of a module's skeletons.
type splitFinder struct {
	*files
	dir    string
	budget budget
	opened map[string]*splitFile // by path; nil if it cannot be read
	// packages are the .dwp files in dir, which are listed when first needed.
	packages []string
}

// findSplitUnits leaves DWARF that is malformed for readDWARF to report.
func (f *files) findSplitUnits(dir string, b budget) {
	if f.dwarf[".debug_addr"] == nil {
		return
	}
	f.splits = map[dwarf.Offset]*splitUnit{}
	s := splitFinder{files: f, dir: dir, budget: b, opened: map[string]*splitFile{}}
	if f.givenSplit != nil {
		s.budget += budgetPerByte * budget(len(f.givenSplit.contents))
	}
	_ = guard(func() error {
		data, err := openDWARF(f.dwarf, &s.budget)
		if err != nil {
			return err
		}
		return eachUnit(data, f.dwarf[".debug_info"], &s.budget, func(e *dwarf.Entry, id uint64) {
			if splitName(e) == "" {
				return
			}
			unit := &splitUnit{}
			f.splits[e.Offset] = unit
			unit.err = guard(func() error { return s.find(unit, e, id) })
		})
	})
}

var errNoSuchUnit = errors.New("is of another build")

// find tries the file that the user gave, the .dwo file, and then the packages.
func (s *splitFinder) find(unit *splitUnit, skeleton *dwarf.Entry, id uint64) error {
	name := splitName(skeleton)
	why := errors.New("is not in the module's folder")
	try := func(file *splitFile) bool {
		if file == nil {
			return false
		}
		err := file.open(unit, skeleton, id, s.dwarf, &s.budget)
		if err == nil && !file.used {
			file.used, s.splitFiles = true, append(s.splitFiles, file)
		}
		if err != nil && (!errors.Is(err, errNoSuchUnit) || file.index == nil) {
			why = err
		}
		return err == nil
	}
	if try(s.givenSplit) {
		return nil
	}
	// The folder may have moved since the build, so the name is also tried less its first parts.
	compDir, _ := skeleton.Val(dwarf.AttrCompDir).(string)
	for rest, ok := strings.ReplaceAll(joinPath(compDir, name), `\`, "/"), true; ok; _, rest, ok = strings.Cut(rest, "/") {
		if try(s.open(rest)) {
			return nil
		}
	}
	for _, file := range s.listPackages() {
		if try(s.open(file)) {
			return nil
		}
	}
	return fmt.Errorf("%q %w", name, why)
}

func (s *splitFinder) open(name string) *splitFile {
	const lookupCost = 1024
	s.budget.spend(len(name))
	file, ok := s.opened[name]
	if !ok {
		s.budget.spend(lookupCost)
		if contents, err := readBelow(s.dir, name); err == nil {
			file = newSplitFile(contents)
			s.budget += budgetPerByte * budget(len(contents))
		}
		s.opened[name] = file
	}
	return file
}

func (s *splitFinder) listPackages() []string {
	if s.packages == nil && s.dir != "" {
		entries, _ := os.ReadDir(s.dir) // a folder that cannot be listed has none
		s.packages = []string{}
		for _, entry := range entries {
			if path.Ext(entry.Name()) == ".dwp" {
				s.packages = append(s.packages, entry.Name())
			}
		}
	}
	return s.packages
}

package debuginfo

import "github.com/pithwasm/pith/internal/frametable"

// SourceLayers chooses the names and lines that an image keeps.
type SourceLayers struct {
	// Names keeps the names of functions, those that the module's compiler inlined included.
	Names bool
	// Locals keeps the names of their locals too. It is ignored with Obfuscate.
	Locals bool
	// Lines keeps the source positions of the sites that these layers cover.
	Lines frametable.Layers
	// Obfuscate puts a token in place of every name and path.
	Obfuscate bool
}

// Renaming says which token stands for a name or a path.
type Renaming struct {
	Original, Token string
}

// EncodeSources returns an image's table of names and lines, and the tokens that it uses.
func EncodeSources(frames frametable.Full, src Source, layers SourceLayers) ([]byte, []Renaming) {
	if !layers.Names && layers.Lines == 0 {
		return nil, nil
	}
	m := newModel(frames, src, selection{names: layers.Names, locals: layers.Locals && !layers.Obfuscate, lines: layers.Lines.Covers})
	var renamings []Renaming
	if layers.Obfuscate {
		// Strings are numbered as they are met in the code, so a token says nothing of its text.
		for i := 1; i < len(m.strings); i++ {
			renamings = append(renamings, Renaming{m.strings[i], token(i)})
			m.strings[i] = token(i)
		}
	}
	return m.encode(), renamings
}

// token returns the n'th string of letters, counting from 1 in order of length.
func token(n int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var b []byte
	for ; n > 0; n = (n - 1) / len(letters) {
		b = append(b, letters[(n-1)%len(letters)])
	}
	return string(b)
}

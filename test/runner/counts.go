package runner

import "fmt"

// Counts sorts the commands of scripts by outcome. Every command but register is in one count.
type Counts struct {
	Passed, Failed int
	// TextSyntax counts the assertions that some text is malformed. Pith reads no text.
	TextSyntax int
}

// Add adds other's counts to c.
func (c *Counts) Add(other Counts) {
	c.Passed += other.Passed
	c.Failed += other.Failed
	c.TextSyntax += other.TextSyntax
}

func (c Counts) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d text syntax", c.Passed, c.Failed, c.TextSyntax)
}

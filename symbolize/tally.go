package symbolize

import (
	"fmt"
	"strings"
)

// place is a line of a log.
type place struct {
	log  string
	line int
}

func (p place) String() string {
	if p.log == "" {
		return fmt.Sprintf("line %d", p.line)
	}
	return fmt.Sprintf("%s:%d", p.log, p.line)
}

const maxExamples = 5

// tally counts things that went wrong in one way, and names the first few.
type tally struct {
	count, named int
	examples     []string
}

func (t *tally) add(count int, at place, excerpt string) {
	t.count += count
	if len(t.examples) == maxExamples {
		return
	}
	example := at.String()
	if excerpt != "" {
		example += ": " + excerpt
	}
	t.examples, t.named = append(t.examples, example), t.named+count
}

// report fails the job with "2 THINGs were WHAT", if there were any.
func (t *tally) report(j *job, thing, what string) {
	if t.count == 0 {
		return
	}
	subject := fmt.Sprintf("%d %ss were", t.count, thing)
	if t.count == 1 {
		subject = "1 " + thing + " was"
	}
	examples := t.examples
	if t.count > t.named {
		examples = append(examples, fmt.Sprintf("and %d more", t.count-t.named))
	}
	j.fail(what, "%s %s\n  %s", subject, what, strings.Join(examples, "\n  "))
}

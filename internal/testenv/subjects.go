package testenv

import "github.com/kubeseam/kubeseam/internal/subject"

// Subjects parses subjects as reports print them.
func Subjects(texts ...string) (refs []subject.Ref) {
	for _, text := range texts {
		refs = append(refs, subject.Parse(text))
	}
	return refs
}

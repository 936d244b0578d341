package testenv

import (
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Subjects parses subjects as reports print them.
func Subjects(texts ...string) []subject.Ref { return xslices.Map(texts, subject.Parse) }

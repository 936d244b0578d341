package network

import "github.com/kubeseam/kubeseam/internal/check"

func judgeScrapes(p *check.Pass, all []*kubelets) check.Verdict { return check.Skip() }

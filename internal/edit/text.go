package edit

import "github.com/kubeseam/kubeseam/internal/parse/userdata"

// Substitution returns how a UserData or FileDNS edit changes its text.
func (e Edit) Substitution() userdata.Substitution {
	if !e.Old.IsSet {
		return userdata.AddDNSOption(e.New.Text)
	}
	return userdata.Replace(e.Old.Text, e.New.Text)
}

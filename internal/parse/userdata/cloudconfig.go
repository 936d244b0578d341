package userdata

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/shell"
)

func (r *reader) cloudConfig(text string, at place) {
	documents, err := config.Documents(text)
	if err != nil {
		r.unseen("has a cloud-config with " + err.Error())
		return
	}
	at.plain = false
	for _, raw := range documents {
		members := config.Decode(raw)
		has := func(key string) bool { return members[key] != nil }
		r.SetsHostname = r.SetsHostname ||
			slices.ContainsFunc([]string{"hostname", "fqdn", "preserve_hostname", "prefer_fqdn_over_hostname"}, has)
		if slices.ContainsFunc([]string{"ansible", "chef", "puppet", "salt_minion"}, has) {
			r.unseen("hands over to a configuration manager")
		}
		newShell(r).run(scriptOf(members["bootcmd"]), at)
		files, _ := members["write_files"].([]any)
		for _, entry := range files {
			fields, _ := entry.(map[string]any)
			content := config.Text(fields["content"])
			if fields["encoding"] != nil {
				content, _ = r.unwrap(content, at)
			}
			if fields["source"] != nil || strings.ContainsRune(content, utf8.RuneError) { // fetched, or !!binary
				content = cmdline.Computed
			}
			r.put(config.Text(fields["path"]), file{text: content, at: at}, fields["append"] == true)
		}
		newShell(r).run(scriptOf(members["runcmd"]), at)
	}
}

// scriptOf joins a list of commands as cloud-init does: a string as it is, and a list quoted.
func scriptOf(commands any) string {
	var lines []string
	list, _ := commands.([]any)
	for _, command := range list {
		words, isList := command.([]any)
		if !isList {
			lines = append(lines, config.Text(command))
			continue
		}
		texts := make([]string, len(words))
		for i, word := range words {
			texts[i] = config.Text(word)
		}
		lines = append(lines, shell.Join(texts...))
	}
	return strings.Join(lines, "\n")
}

package userdata

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/source/config"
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
		r.SetsHostname = r.SetsHostname || slices.ContainsFunc([]string{"hostname", "fqdn", "preserve_hostname", "prefer_fqdn_over_hostname"}, has)
		if slices.ContainsFunc([]string{"ansible", "chef", "puppet", "salt_minion"}, has) {
			r.unseen("hands over to a configuration manager")
		}
		newShell(r).run(scriptOf(members["bootcmd"]), at)
		files, _ := members["write_files"].([]any)
		for _, entry := range files {
			fields, _ := entry.(map[string]any)
			content := config.Text(fields["content"])
			if fields["encoding"] != nil {
				content, _ = unwrap(content, at)
			}
			r.write(config.Text(fields["path"]), file{text: content, at: at}, fields["append"] == true)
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

// kubeletFiles matches the files that decide how the kubelet runs.
var kubeletFiles = regexp.MustCompile(`(?i)/etc/eks/(?:bootstrap\.sh|kubelet)|/etc/kubernetes/kubelet|kubelet-config\.json|kubelet\.service|` +
	`kubelet-eks|/etc/(?:default|sysconfig)/kubelet|/var/lib/kubelet/(?:kube)?config|Start-EKSBootstrap|vpc-bridge\.conf`)

func (r *reader) write(path string, f file, appends bool) {
	if earlier, ok := r.files[path]; ok && appends {
		f = file{text: bounded(earlier.text + f.text), at: place{earlier.at.Origin, false}}
	}
	r.files[path] = f
	r.Edits = r.Edits || kubeletFiles.MatchString(path)
	r.SetsHostname = r.SetsHostname || path == "/etc/hostname"
}

// finishFiles takes up the files that the node reads or runs by itself.
func (r *reader) finishFiles() {
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		switch f := r.files[path]; {
		case strings.HasPrefix(path, "/etc/eks/nodeadm.d/"):
			r.addNodeConfigs(f.text, f.at)
		case strings.HasPrefix(path, "/var/lib/cloud/scripts/per-") && !f.ran:
			newShell(r).run(f.text, f.at)
		case strings.Contains(path, "/systemd/system/") && strings.Contains(f.text, "ExecStart"):
			r.unseen("installs a service")
		}
	}
}

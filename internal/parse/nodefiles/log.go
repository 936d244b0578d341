package nodefiles

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/bootlog"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// A logRule is one known line. A log tells of the last start, so some lines withdraw what earlier ones said.
type logRule struct {
	program   string
	keyword   []byte // spares the expression on nearly every line
	words     *regexp.Regexp
	sets      []machine.Key // one for each group of words
	withdraws []machine.Key
}

func line(program, keyword, words string, sets ...machine.Key) logRule {
	// A quote is escaped once for each logger that the line went through.
	words = strings.NewReplacer(`"`, `\\*"`, "NAME", `([\w.$()<>*-]+)`).Replace(words)
	return logRule{program: program, keyword: []byte(keyword), words: regexp.MustCompile(words), sets: sets}
}

func (r logRule) ends(keys ...machine.Key) logRule {
	r.withdraws = keys
	return r
}

// proxyMissed is a line in which kube-proxy says that it did not find its node.
func proxyMissed(keyword, words string) logRule {
	return line("kube-proxy", keyword, words, machine.ProxyMissed).ends(machine.ProxyFound)
}

var logRules = []logRule{
	proxyMissed("Failed to retrieve node info", `nodes? "NAME" not found`),
	proxyMissed("unable to get node IP", `unable to get node IP for hostname NAME`),
	// 1.34 and 1.35 pass the name as a key without a value.
	proxyMissed("Timed out waiting for node", `to exist" NAME="\(MISSING\)"`),
	proxyMissed("Timed out waiting for node", `to exist".* node(?:Name)?="NAME"`),
	proxyMissed("timeout waiting for node", `timeout waiting for node "NAME" to exist`),
	line("kube-proxy", "Successfully retrieved",
		`Successfully retrieved (?:node IP|NodeIPs)\D*?([0-9a-f]*[.:][0-9a-f.:]*[0-9a-f])`,
		machine.ProxyFound).ends(machine.ProxyMissed),
	line("iptables", "kube-dns:dns cluster IP", `-d ([0-9a-f.:]+)/\d+ .*"kube-system/kube-dns:dns cluster IP"`,
		machine.ProxiedDNS),

	line("kubelet", "Kubelet version", `kubeletVersion="(v[\w.+-]+)"`,
		machine.KubeletVersion).ends(machine.LoggedFlag, machine.LoggedLabels),
	line("kubelet", "CgroupVersion", `"CgroupVersion":([12])\b`, machine.CgroupVersion),
	line("kubelet", "cgroup v1", `cgroup v(1)(?: support is| detected)`, machine.CgroupVersion),
	line("kubelet", "Attempting to register node", `register node(?:" node="| )NAME`,
		machine.LoggedName).ends(machine.LoggedFlag, machine.LoggedLabels),
	line("kubelet", "Successfully registered node", `registered node(?:" node="| )NAME`,
		machine.LoggedName).ends(machine.LoggedIdentity, machine.LoggedRefusal),
	line("kubelet", "was previously registered", `was previously registered`).ends(machine.LoggedIdentity, machine.LoggedRefusal),
	line("kubelet", "is not allowed to modify node", `node "NAME" is not allowed to modify node "NAME"`, machine.LoggedIdentity,
		machine.LoggedName),
	line("kubelet", "Unable to register node", `Unable to register node.*(Unauthorized)`, machine.LoggedRefusal),
	// The kubelet also quotes the probes and plugins that it runs, which have flags of their own.
	line(
		"kubelet",
		"unknown flag",
		`(?:parse kubelet flags?(?:: |" err=")|kubelet[\w.-]*(?:\[\d+\])?: (?:Error: |F\d{4} [^\]]*\] )?)unknown flag: --([a-z0-9-]{1,64})`,
		machine.LoggedFlag,
	),
	line("kubelet", "labels specified with --node-labels", `unknown .* labels specified with --node-labels: \[([\w./ -]+)\]`,
		machine.LoggedLabels),
}

var dateKeys = map[string]machine.Key{"kubelet": machine.KubeletLogDate, "kube-proxy": machine.ProxyLogDate}

var (
	flagMark = []byte("FLAG: --")
	flagLine = regexp.MustCompile(`FLAG: --([a-z0-9-]+)=\\*"(.*?)\\*"`)
)

// LogKeywords returns words of which a line has to hold one to tell a Log anything.
func LogKeywords() []string {
	keywords := append(bootlog.Keywords(), string(flagMark))
	for _, rule := range logRules {
		keywords = append(keywords, string(rule.keyword))
	}
	return keywords
}

// A Log reads the lines of a kubelet's or a kube-proxy's log into a part. Only the recognised words are kept.
type Log struct {
	Part *Part

	boot     bootlog.Log
	flags    *machine.CommandLine
	lastFlag string
}

// Remember takes every line, after Add.
func (l *Log) Remember(raw []byte) { l.boot.Remember(raw) }

// Add takes the next line that holds one of the keywords.
func (l *Log) Add(raw []byte, from fact.Origin) {
	l.boot.Add(raw, from)
	l.Part.SetBoot(l.boot.Boot)
	if bytes.Contains(raw, flagMark) {
		l.addFlag(raw, from)
		return
	}
	for _, rule := range logRules {
		if !bytes.Contains(raw, rule.keyword) {
			continue
		}
		match := rule.words.FindSubmatch(raw)
		if match == nil {
			continue
		}
		l.Part.Kind = rule.program + " log"
		for _, key := range rule.withdraws {
			delete(l.Part.settings, key)
			l.Part.withdrawn[key] = true
		}
		for i, key := range rule.sets {
			l.Part.set(key, string(match[i+1]), from)
		}
		if key, date := dateKeys[rule.program], logs.DateOf(raw); key != "" && date != "" {
			l.Part.set(key, date, from)
		}
	}
}

// addFlag reads the list that a program prints at --v=1 and above. It has every
// flag in order of name, given or not, so one that has its default counts as not given.
func (l *Log) addFlag(raw []byte, from fact.Origin) {
	match := flagLine.FindSubmatch(raw)
	if match == nil {
		return
	}
	name, value := string(match[1]), strings.Trim(string(match[2]), "[]")
	if l.flags == nil || name <= l.lastFlag {
		l.flags = &machine.CommandLine{From: from}
	}
	l.lastFlag = name
	isDefault := (name == "max-pods" && value == "110") || name == "fail-cgroupv1" // that one's depends on the version
	if cmdline.IsInUse(name) && value != "" && !isDefault {
		l.flags.Flags = append(l.flags.Flags, cmdline.Flag(name, value, from))
	}
	// Each program alone has one of these, and prints it after every flag that checks use.
	switch name {
	case "register-node":
		l.Part.Kind, l.Part.kubelet = "kubelet log", rankedCommand{l.flags, logged}
	case "proxy-mode":
		l.Part.Kind, l.Part.proxy = "kube-proxy log", rankedCommand{l.flags, logged}
	}
}

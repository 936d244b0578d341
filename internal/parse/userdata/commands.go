package userdata

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/parse/config"
)

var (
	// lookers change no file that they name.
	lookers = []string{
		":", "[", "cat", "chmod", "chown", "command", "date", "echo", "false", "grep", "head", "id", "jq", "logger", "ls",
		"printf", "pwd", "sleep", "stat", "tail", "test", "true", "type", "uname", "which",
	}
	// helpers start nothing that could make the machine a node. Any command that is in neither list might.
	helpers = []string{
		"amazon-linux-extras", "apt", "apt-get", "awk", "aws", "base64", "break", "cd", "continue", "cp", "curl", "cut",
		"dnf", "dpkg", "gpg", "groupadd", "gunzip", "hostname", "hostnamectl", "install", "ip", "iptables", "ln", "lsblk",
		"mkdir", "mkfs", "mkfs.ext4", "mkfs.xfs", "modprobe", "mount", "mv", "openssl", "pip", "pip3", "rm", "rpm", "sed",
		"service", "shopt", "snap", "sort", "swapoff", "sysctl", "systemctl", "tar", "timedatectl", "touch", "tr", "trap",
		"ulimit", "umask", "umount", "unzip", "update-ca-certificates", "update-ca-trust", "useradd", "usermod", "wait",
		"wget", "yum",
	}
	wrappers = []string{"command", "env", "exec", "nohup", "sudo"}
)

// call follows one simple command, and returns what it prints.
func (sh *shellState) call(call *syntax.CallExpr, redirects []*syntax.Redirect, input file) (file, outcome) {
	if len(call.Args) == 0 {
		for _, assignment := range call.Assigns {
			sh.assign(assignment, false)
		}
		sh.redirect(redirects, file{at: sh.at})
		return sh.computed(), expected
	}
	words, from := sh.fields(call.Args...), sh.placeOf(call).Origin
	input = sh.input(redirects, input)
	follow := func() {
		for _, assignment := range call.Assigns {
			sh.assign(assignment, true)
		}
		words = sh.withoutWrappers(words)
		if len(words) > 0 {
			sh.command(words, input, from)
		}
	}
	if len(words) > 0 && (isWrapped(words) || (len(call.Assigns) > 0 && !sh.runsInThisShell(words[0]))) {
		sh.subshell(follow)
	} else {
		follow()
		for _, assignment := range call.Assigns {
			sh.variables[assignment.Name.Value] = cmdline.Computed // whether it lasts depends on the shell
		}
	}
	if len(words) == 0 {
		return sh.computed(), expected
	}
	printed := sh.output(words, input)
	sh.redirect(redirects, printed)
	return printed, sh.outcomeOfCall(words)
}

func (sh *shellState) runsInThisShell(name string) bool {
	return sh.functions[name] != nil || slices.Contains([]string{".", "eval", "read", "source"}, name)
}

func isWrapped(words []string) bool {
	return len(words) > 0 && slices.Contains(wrappers, path.Base(words[0])) &&
		(words[0] != "command" || !slices.Contains(words, "-v"))
}

// withoutWrappers returns the command that sudo or env starts, and gives it the environment that it gets.
func (sh *shellState) withoutWrappers(words []string) []string {
	for isWrapped(words) {
		end := 1
		for end < len(words) && (strings.HasPrefix(words[end], "-") || strings.Contains(words[end], "=")) {
			end++
		}
		options := words[1:end]
		keeps := slices.ContainsFunc(options, func(option string) bool {
			return option == "-E" || strings.HasPrefix(option, "--preserve-env")
		})
		if (path.Base(words[0]) == "sudo" && !keeps) || slices.Contains(options, "-i") {
			clear(sh.exported)
		}
		for _, option := range options {
			if name, value, ok := strings.Cut(option, "="); ok {
				sh.variables[name], sh.exported[name] = value, true
			}
		}
		words = words[end:]
	}
	return words
}

func (sh *shellState) placeOf(node syntax.Node) place {
	return place{sh.at.at(int(node.Pos().Line())), sh.at.plain}
}

func (sh *shellState) command(words []string, input file, from fact.Origin) {
	name, args := path.Base(words[0]), words[1:]
	_, isWritten := sh.files[path.Clean(words[0])]
	switch {
	case sh.functions[words[0]] != nil:
		sh.withArguments(args, func() { sh.nested(func() { sh.statement(sh.functions[words[0]]) }) })
	case isWritten && strings.Contains(words[0], "/"):
		sh.child().runFile(words[0], args)
	case words[0] == "/etc/eks/bootstrap.sh":
		sh.bootstrapScript(args, from)
	case name == "bash" || name == "sh":
		sh.interpreter(args, input, from)
	case (name == "source" || name == ".") && len(args) > 0:
		sh.runFile(args[0], args[1:])
	case name == "eval":
		sh.runText(file{text: strings.Join(args, " "), at: place{from, false}})
	case name == "nodeadm":
		sh.nodeadm(args)
	case name == "tee":
		for _, target := range args {
			sh.write(target, input, slices.Contains(args, "-a") || slices.Contains(args, "--append"))
		}
	case (name == "cp" || name == "mv") && sh.copies(args):
	case sh.builtin(name, args), slices.Contains(lookers, name):
	default:
		sh.otherCommand(name, args)
	}
}

// otherCommand is for a command that may change any file that it names.
func (sh *shellState) otherCommand(name string, args []string) {
	if !slices.Contains(helpers, name) {
		sh.unseen("runs a program or a script that is not part of it")
	}
	sh.SetsHostname = sh.SetsHostname || strings.HasPrefix(name, "hostname") && len(args) > 0 && !strings.HasPrefix(args[0], "-")
	for _, arg := range args {
		sh.Edits = sh.Edits || (name != "systemctl" && kubeletFiles.MatchString(arg)) ||
			(name != "mkdir" && strings.Contains(arg, dropInFolder))
		sh.SetsHostname = sh.SetsHostname || arg == hostnameFile
		if _, written := sh.files[path.Clean(arg)]; written {
			sh.files[path.Clean(arg)] = sh.computed()
		}
	}
}

func (sh *shellState) interpreter(args []string, input file, from fact.Origin) {
	options := ""
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if !strings.HasPrefix(args[0], "--") {
			options += args[0]
		}
		if strings.HasSuffix(args[0], "o") && len(args) > 1 { // as in -euo pipefail
			args = args[1:]
		}
	}
	switch {
	case len(args) == 0 || strings.Contains(options, "s"):
		sh.child().runText(input)
	case strings.Contains(options, "c"):
		sh.child().runText(file{text: args[0], at: place{from, false}})
	case args[0] == "/etc/eks/bootstrap.sh":
		sh.command(args, input, from)
	default:
		sh.child().runFile(args[0], args[1:])
	}
}

func (sh *shellState) runFile(name string, args []string) {
	f := sh.read(name)
	if _, written := sh.files[path.Clean(name)]; written {
		f.ran = true
		sh.files[path.Clean(name)] = f
	}
	sh.withArguments(args, func() { sh.runText(f) })
}

func (sh *shellState) runText(f file) {
	// A computed line may be any statement, and so may set any variable.
	for line := range strings.Lines(f.text) {
		if strings.TrimSpace(line) == cmdline.Computed {
			sh.unseen("runs a script that is fetched or made at boot")
			defer sh.forget()
			break
		}
	}
	sh.run(f.text, f.at)
}

// nodeadm runs by itself on the user data, so only another source changes anything.
func (sh *shellState) nodeadm(args []string) {
	if source := config.Argument(args, "-c", "--config-source"); source != "" && !strings.HasPrefix(source, "imds://") {
		f := sh.read(strings.TrimPrefix(source, "file://"))
		sh.addNodeConfigs(f.text, f.at)
	}
}

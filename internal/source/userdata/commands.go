package userdata

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/source/cmdline"
	"github.com/kubeseam/kubeseam/internal/source/config"
)

var (
	// lookers change no file that they name.
	lookers = strings.Fields(`: [ cat chmod chown date echo false grep head id logger ls printf pwd sleep stat tail test true uname which`)
	// helpers start nothing that could make the machine a node. Any command that is in neither list might.
	helpers = strings.Fields(`amazon-linux-extras apt apt-get awk aws base64 break cd continue cp curl cut dnf dpkg exit gpg groupadd
		gunzip hostname hostnamectl install ip iptables jq ln lsblk mkdir mkfs mkfs.ext4 mkfs.xfs modprobe mount mv openssl pip pip3 return
		rm rpm sed service shift shopt snap sort swapoff sysctl systemctl tar tee timedatectl touch tr trap ulimit umask umount unzip
		update-ca-certificates update-ca-trust useradd usermod wait wget yum`)
	wrappers = strings.Fields(`command env exec nohup sudo`)
)

func (sh *shellState) call(call *syntax.CallExpr, redirects []*syntax.Redirect) {
	if len(call.Args) == 0 {
		for _, assignment := range call.Assigns {
			sh.assign(assignment, false)
		}
		sh.redirect(redirects, file{at: sh.at})
		return
	}
	words, runs := sh.fields(call.Args), sh
	if len(call.Assigns) > 0 {
		own := *sh
		own.variables, own.exported, runs = maps.Clone(sh.variables), maps.Clone(sh.exported), &own
		for _, assignment := range call.Assigns {
			runs.assign(assignment, true)
		}
	}
	for len(words) > 0 && slices.Contains(wrappers, path.Base(words[0])) && (words[0] != "command" || !slices.Contains(words, "-v")) {
		for words = words[1:]; len(words) > 0 && (strings.HasPrefix(words[0], "-") || strings.Contains(words[0], "=")); words = words[1:] {
			if name, value, ok := strings.Cut(words[0], "="); ok {
				runs.variables[name], runs.exported[name] = value, true
			}
		}
	}
	if len(words) > 0 {
		input := sh.input(redirects)
		runs.command(words, input, sh.at.at(int(call.Pos().Line()))) //nolint:gosec // A line of at most MaxSize.
		sh.redirect(redirects, output(words, input))
	}
}

// input returns a command's here-document. Other input is computed.
func (sh *shellState) input(redirects []*syntax.Redirect) file {
	for _, r := range redirects {
		switch {
		case r.Op == syntax.WordHdoc:
			return file{text: sh.text(r.Word), at: sh.at}
		case r.Hdoc == nil:
		case r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`): // a quoted delimiter turns expansion off
			return file{text: r.Hdoc.Lit(), at: sh.placeOf(r.Hdoc)}
		default:
			return file{text: sh.document(r.Hdoc), at: sh.placeOf(r.Hdoc)}
		}
	}
	return file{text: cmdline.Computed, at: sh.at}
}

func (sh *shellState) placeOf(node syntax.Node) place {
	return place{sh.at.at(int(node.Pos().Line())), sh.at.plain} //nolint:gosec // A line of at most MaxSize.
}

func output(words []string, input file) file {
	switch name := path.Base(words[0]); {
	case name == "echo" && (len(words) == 1 || !strings.HasPrefix(words[1], "-")):
		input.text, input.at.plain = strings.Join(words[1:], " ")+"\n", false
	case name != "tee" && (name != "cat" || len(words) > 1):
		input.text = cmdline.Computed
	}
	return input
}

func (sh *shellState) redirect(redirects []*syntax.Redirect, content file) {
	if sh.doubt > 0 {
		content.text = cmdline.Computed
	}
	for _, r := range redirects {
		if r.Op == syntax.RdrOut || r.Op == syntax.AppOut {
			sh.write(sh.text(r.Word), content, r.Op == syntax.AppOut)
		}
	}
}

func (sh *shellState) command(words []string, input file, from fact.Origin) {
	name, args := path.Base(words[0]), words[1:]
	_, isWritten := sh.files[words[0]]
	switch {
	case sh.functions[words[0]] != nil:
		sh.withArguments(args, func() { sh.nested(func() { sh.statement(sh.functions[words[0]]) }) })
	case isWritten:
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
	default:
		sh.plainCommand(name, args, input)
	}
}

func (sh *shellState) plainCommand(name string, args []string, input file) {
	switch {
	case name == "set":
		sh.exportAll = (sh.exportAll || slices.Contains(args, "-a") || slices.Contains(args, "allexport")) && !slices.Contains(args, "+a")
	case name == "read" || name == "unset":
		for _, variable := range args {
			delete(sh.variables, variable)
		}
	case slices.Contains(lookers, name) || name == "command":
	case name == "tee":
		for _, target := range args {
			sh.write(target, input, slices.Contains(args, "-a"))
		}
	default:
		if !slices.Contains(helpers, name) {
			sh.unseen("runs a program or a script that is not part of it")
		}
		sh.SetsHostname = sh.SetsHostname || strings.HasPrefix(name, "hostname") && len(args) > 0 && !strings.HasPrefix(args[0], "-")
		for _, arg := range args {
			sh.Edits = sh.Edits || (name != "systemctl" && kubeletFiles.MatchString(arg))
			if f, written := sh.files[arg]; written {
				sh.files[arg] = file{text: cmdline.Computed, at: f.at}
			}
		}
	}
}

func (sh *shellState) interpreter(args []string, input file, from fact.Origin) {
	inline := false
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		inline = inline || (!strings.HasPrefix(args[0], "--") && strings.Contains(args[0], "c"))
	}
	switch {
	case len(args) == 0:
		sh.child().runText(input)
	case inline:
		sh.child().runText(file{text: args[0], at: place{from, false}})
	default:
		sh.nested(func() { sh.command(args, input, from) })
	}
}

func (sh *shellState) runFile(name string, args []string) {
	f, written := sh.files[name]
	if !written {
		f.text = cmdline.Computed
	} else {
		sh.files[name] = file{text: f.text, at: f.at, ran: true}
	}
	sh.withArguments(args, func() { sh.runText(f) })
}

func (sh *shellState) runText(f file) {
	if strings.TrimSpace(f.text) == cmdline.Computed {
		sh.unseen("runs a script that is fetched or made at boot")
		sh.forget()
		return
	}
	sh.run(f.text, f.at)
}

func (sh *shellState) withArguments(args []string, follow func()) {
	const positions = "123456789"
	for i := range positions {
		name := positions[i : i+1]
		outer := sh.lookup(name)
		defer func() { sh.variables[name] = outer }()
		if sh.variables[name] = cmdline.Computed; i < len(args) {
			sh.variables[name] = args[i]
		}
	}
	follow()
}

// nodeadm runs by itself on the user data, so only another source changes anything.
func (sh *shellState) nodeadm(args []string) {
	source := config.Argument(args, "-c", "--config-source")
	if source == "" || strings.HasPrefix(source, "imds://") {
		return
	}
	if f, written := sh.files[strings.TrimPrefix(source, "file://")]; written && f.text != cmdline.Computed {
		sh.addNodeConfigs(f.text, f.at)
		return
	}
	sh.unseen("gives nodeadm a file that is fetched or made at boot")
	sh.Edits = true
}

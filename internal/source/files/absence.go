package files

import (
	"bytes"
	"regexp"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// The CLI begins its message with "aws: [ERROR]: " in newer releases, and PowerShell puts "aws : " before it.
// Within a line of a log it is some program's, about another resource.
var cliError = regexp.MustCompile(`^(?:aws(?:\.exe)? ?: *)*(?:\[ERROR\]: )?An error occurred \((\w+)\) when calling the `)

// readError takes a line in which the AWS CLI says that there is none of something. It looks ahead, which ends the line's life.
func (f *file) readError(line []byte, number int) {
	if !bytes.HasPrefix(line, []byte("An error")) && !bytes.HasPrefix(line, []byte("aws")) {
		return
	}
	if match := cliError.FindSubmatch(line); match != nil {
		const longestDetails = 512
		code, message := string(match[1]), string(line)
		details, _, _ := bytes.Cut(f.text.peek(longestDetails), []byte("An error occurred"))
		f.addAbsence(code, message+"\n"+string(details), number)
	}
}

// finishError takes the same as --cli-error-format json prints it.
func (d *document) finishError() {
	if d.members["Code"] != nil && d.members["Message"] != nil {
		d.addAbsence(d.text("Code"), d.text("Message")+"\nBucketName: "+d.text("BucketName"), d.line)
	}
}

func (f *file) addAbsence(code, message string, line int) {
	if aws.AddAbsence(f.read, code, message, f.at(line)) {
		f.recognise("AWS")
	}
}

package lab

import (
	"bytes"
	stdimage "image"
	"image/color"
	"image/draw"
	"image/png"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"
)

// saveScreenshot reduces the picture to a palette, which more than halves the file.
func (b *tab) saveScreenshot(name string) {
	b.t.Helper()
	shot := must(png.Decode(bytes.NewReader(must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))(b.t))))(b.t)
	reduced := stdimage.NewPaletted(shot.Bounds(), commonColours(shot))
	draw.Draw(reduced, shot.Bounds(), shot, stdimage.Point{}, draw.Src)
	var file strings.Builder
	must(0, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, reduced))(b.t)
	writeFile(b.t, name, file.String())
}

// commonColours returns the most frequent ones. The others lie at the edges of letters, where a near one will do.
func commonColours(picture stdimage.Image) color.Palette {
	const most = 256
	var colours color.Palette
	counts := map[color.Color]int{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			colour := picture.At(x, y)
			if counts[colour]++; counts[colour] == 1 {
				colours = append(colours, colour)
			}
		}
	}
	slices.SortStableFunc(colours, func(a, b color.Color) int { return counts[b] - counts[a] })
	return colours[:min(len(colours), most)]
}

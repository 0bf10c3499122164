package main

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/gen2brain/avif"
	"github.com/gen2brain/webp"
	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
)

// picture has smooth shades, edges and a little noise.
func picture(side int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, side, side))
	for y := range side {
		for x := range side {
			noise := uint8(uint32(x*7919+y*104729) * 2654435761 >> 29)
			img.SetRGBA(x, y, color.RGBA{uint8(120+100*math.Sin(float64(x*y)/4000)) + noise, uint8(x/32^y/32) * 8, uint8((x+y)/9) + noise, 255})
		}
	}
	return img
}

// recode encodes a picture and decodes it.
func recode(out *meter, side int, encode func(io.Writer, image.Image) error, decode func(io.Reader) (image.Image, error)) error {
	var file bytes.Buffer
	input := picture(side)
	out.restart()
	if err := encode(io.MultiWriter(&file, out), input); err != nil {
		return err
	}
	img, err := decode(&file)
	if err == nil {
		fmt.Fprintln(out, img.At(side/3, side/2))
	}
	return err
}

func webpRound(out *meter, side int) error {
	return recode(out, side, func(w io.Writer, img image.Image) error { return webp.Encode(w, img) }, webp.Decode)
}

func avifRound(out *meter, side int) error {
	return recode(out, side, func(w io.Writer, img image.Image) error { return avif.Encode(w, img) }, avif.Decode)
}

var pdfiumPool = sync.OnceValues(func() (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{MinIdle: 1, MaxIdle: 1, MaxTotal: 1})
})

// pdfiumRound renders a page of text and curves, and extracts its text.
func pdfiumRound(out *meter, times int) error {
	pool, err := pdfiumPool()
	if err != nil {
		return err
	}
	instance, err := pool.GetInstance(time.Minute)
	if err != nil {
		return err
	}
	defer instance.Close()
	doc, err := instance.OpenDocument(&requests.OpenDocument{File: new(document())})
	if err != nil {
		return err
	}
	page := requests.Page{ByIndex: &requests.PageByIndex{Document: doc.Document}}
	for i := range times {
		rendered, renderErr := instance.RenderPageInDPI(&requests.RenderPageInDPI{DPI: 100 + i, Page: page})
		text, textErr := instance.GetPageText(&requests.GetPageText{Page: page})
		if err := cmp.Or(renderErr, textErr); err != nil {
			return err
		}
		pixels := rendered.Result.RenderedImage.(*image.RGBA).Pix
		fmt.Fprintf(out, "%s %x\n", text.Text, pixels[len(pixels)/2:][:4096])
		rendered.Cleanup()
	}
	return nil
}

func document() []byte {
	var page, file strings.Builder
	for i := range 300 {
		fmt.Fprintf(&page, "%.2f 0.5 %.2f RG %d 30 m 100 %d 500 %d %d 760 c S\n", float64(i%10)/10, float64(i%7)/7, i*2, i*37%700, i*53%700, 600-i*2)
	}
	for i := range 60 {
		fmt.Fprintf(&page, "BT /F 10 Tf 40 %d Td (Line %d: the quick brown fox jumps over the lazy dog, and then does it all again.) Tj ET\n", 760-12*i, i)
	}
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%sendstream", page.Len(), page.String()),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >>",
	}
	file.WriteString("%PDF-1.4\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%s%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", file.String(), table, len(objects)+1, file.Len())
}

### The words of vkupscale's window. A test checks that every other language has the same messages.

## Everywhere

automatic = Automatic
as-they-are = Leave as they are
cancel = Cancel
close = Close
comma = {", "}
custom = Custom
demo = demo
dismiss = Dismiss
figure = { $name }: click to type, or drag
loading = Loading…
name-and-value = { $name }: { $value }
paused = Paused
progress = Progress
same-as-original = Same as the original
show-in-folder = Show in folder
usual = Usual
working = Working…
seconds = { $count } s
minutes = { $count } min
hours = { $count } h

## The side panel's steps

step-files = Files
step-model = Model
step-size = Size
step-save = Save as
add-files = Add files
    .hint = Pictures, videos, comics or models (O)
add-folder = Add folder
    .hint = All its pictures and videos, in subfolders too (Shift+O)
paste = Paste a picture (Ctrl+V)
scope-shared = Shared choices
    .hint = The choices below are for every file that has none of its own
scope-own = { $count ->
        [one] This file only
       *[other] These { $count } files
    }
    .hint = The choices below are for the file on show, and those selected with it
compare = Compare
    .hint = See this picture under several models, or get more models
strength = Strength
    .hint = From a plain enlargement to the model's full effect
model-named = Model { $name }
model-for = For { $tags }
model-own = Your own
model-own-from = Your own, from the folder “{ $folder }”
purpose-auto = Picks the best model for a picture or a video
purpose-natural = For any picture: keeps real detail, and cleans noise and compression
purpose-steady = For any video: cleans it, and adds no flicker
purpose-fast = For clean pictures and video, at a seventeenth of natural's work
purpose-quality = For clean photographs and drawings, with nothing invented
purpose-restore = For compressed, noisy or soft pictures, with nothing invented
purpose-photo = For badly compressed photographs; smooths them and invents detail
purpose-art = For anime, comics and drawings; invents detail
purpose-video = For compressed video, at the speed of fast
purpose-nearest = For pixel art: each pixel becomes a block
purpose-bicubic = A smooth enlargement that adds nothing
size-scale = Scale
    .hint = So many times larger
size-width = Width
    .hint = So many pixels across
size-fit = Fit in
    .hint = As large as fits on a screen
size-print = Print
    .hint = As large as fits on paper, either way round
any-scale = Any scale
any-width = Any width
widest = Widest
tallest = Tallest
screen = Screen
paper = Paper
    .width = Paper's width
    .height = Paper's height
    .photo-15 = Photo, 15 × 10 cm
    .photo-6 = Photo, 6 × 4 in
    .photo-10 = Photo, 10 × 8 in
    .poster = Poster, 70 × 50 cm
unit = Unit
    .hint = Centimetres or inches
dpi = Pixels an inch
fill = Fill it, and cut off the rest
    .hint = Leaves no borders. What is cut off is shaded in the picture
size-from-preset = The preset states the size.
size-outcome = { $from }  →  { $to } pixels
size-too-large = That is more pixels than can be saved.
size-smaller = That is smaller than the original.
place = Place
    .hint = The name gains its size, as in photo_x3.jpg. An original is never replaced
    .beside = Beside the original
    .choose = Choose a folder…
format = Format
    .hint = PNG loses nothing. JPEG opens everywhere. WebP and AVIF are smaller
format-of-pictures = Pictures
lossless = Without loss
    .hint = Keeps every pixel, in a much larger file
quality = Quality
    .hint = Higher keeps more detail, in a larger file
container = Video
    .hint = MP4 plays everywhere. MKV keeps every kind of sound and subtitle
    .y4m = Y4M, uncompressed
looks-like-film = This looks like film on a DVD.
estimate = This clip will take about { $time }
estimate-waiting = Finding out how long this clip takes…
estimate-unknown = How long this clip takes is not known
add-first = Add a picture or a video first
upscale = Upscale
    .hint = Make and save the results (Ctrl+Enter)
    .busy = Upscaling…
    .add-more = Add more files, and they can join the queue
    .all-saved = All saved
    .add-or-change = Add files, or change a choice above
    .excerpt = Upscale the excerpt
    .retry = Try again
    .again = Upscale again
upscale-files = Upscale { $count } files

## The further options

options = More options
options-changed = More options, { $count } in use
options-back = Back
options-reset = Reset these options
options-from-preset = Also from the preset: { $settings }
section =
    .look = Noise, grain and chains
    .clips = Clips
    .textures = Textures and sprites
    .comics = Comics and scans
    .names = Names
    .presets = Presets
    .device = Device
section-changed = { $count } in use
denoise = Denoise
    .hint = How much of the original's own noise the model may remove
grain = Grain
    .hint = Adds fine grain, like that of film
then = Then
    .hint = A second model, which takes the first one's result
    .none = No second model
tta = Average eight turns
    .hint = A little cleaner, at eight times the work
rate = Rate
    .hint = Frames a second. Those in between are made by a network
    .twice = Twice as many
codec = Codec
    .hint = H.264 plays everywhere. H.265 and AV1 are smaller, and slower to make
crf = Quality
    .hint = Further right keeps more detail, in a larger file
compatible = Plays anywhere
    .hint = An MP4 that any browser or phone plays
fields = Fields
    .hint = DVDs and tapes weave two moments into each frame, which shows as combing
    .auto = Deinterlace if marked
    .always = Always deinterlace
    .film = Restore film frames
crop-bars = Cut off bars
    .hint = Finds black bars, and leaves them out
square-pixels = Square pixels
    .hint = Stores the shape that it has on screen, for programs that show DVDs squeezed
wrap = It repeats as a tile
    .hint = Opposite edges will still meet without a seam
normal-map = It is a normal map
    .hint = Its vectors keep unit length. The preview does not show this
separate-alpha = Alpha is data
    .hint = For a channel that holds gloss or height, and not transparency
keep-palette = Keep the palette
    .hint = An indexed picture stays so. The preview does not show this
key-colour = Key
    .hint = The colour that stands for transparency. The preview does not show this
dds = DDS
    .hint = Saves a DDS texture with this compression
spreads = Spreads
    .hint = What to do with a comic's double pages
    .split = Split, left page first
    .split-rtl = Split, right page first
    .rotate = Turn on their side
grey = Save as grey
    .hint = Smaller files, for e-readers. The preview does not show this
ignore-damage = Go on past damage
    .hint = A bad page is copied as it is, and a damaged clip keeps what can be read
name = Name
    .hint = The pattern for the results' names, without the ending
name-parts = These are filled in: { $parts }
preset = Preset
    .none = None is saved yet
    .choose = Choose one…
    .name = A new preset's name
    .save = Save preset
    .shared = The command line has the same presets.
preset-used = The preset { $name } is in use
preset-saved = Saved the preset { $name }
preset-saved-over = Saved the preset { $name }. The old one is now { $spare }
preset-out-of-range = The preset has a size that only the command line takes
device = Run on
    .hint = The device that upscales. Work that has started stays where it is
device-cpu = The CPU
device-in-use = In use: { $name }

## The toolbar and the picture

layout =
    .split = Split (C)
    .side-by-side = Side by side (C)
    .difference = Difference (C)
zoom-fit = Fit
    .hint = The whole picture (F)
zoom-actual = 1:1
    .hint = Each of the result's pixels is one of the screen's (Z)
zoom-how = The wheel zooms, and dragging pans
zoom-in = Zoom in to see the result
    .do = Show at 1:1
copy = Copy the result (Ctrl+C)
theme =
    .light = Light theme
    .dark = Dark theme
picture = Picture
divider = Divider
reference = Compare with
    .hint = What the result is compared with
difference-between = { $gain } × the difference between { $left } and { $right }
crop = Crop (R)
crop-width = W
    .hint = Crop's width
crop-height = H
    .hint = Crop's height
crop-left = X
    .hint = Crop's left edge
crop-top = Y
    .hint = Crop's top edge
crop-none = Keep all
crop-done = Done

## Comparing models, and getting more

compare-how = Drag and zoom, and click the one that you like best.
compare-which = Models…
    .hint = Choose the models to compare
compare-time = Its time for the part in sight
choose-named = Choose { $name }
catalogue = Get more
    .hint = Other people made these, and each has its own licence.
use = Use
use-named = Use { $name }
download = Download
    .cancel = Cancel the download
download-named = Download { $name }
credit = By { $author }  ·  Licence { $licence }  ·  { $megabytes } MB

## Clips, animations and comics

play = Play (Space)
pause = Pause (Space)
loop = Loop (L)
timeline = Timeline
frame = Frame
    .hint = The frame on show. All are saved
    .previous = Previous frame (,)
    .next = Next frame (.)
frame-of = Frame { $number } of { $count }
page = Page
    .hint = The page on show. All are saved
    .previous = Previous page (,)
    .next = Next page (.)
page-of = Page { $number } of { $count }
sound = Sound
volume = Volume
    .hint = Only the preview's. The result keeps the original's
sound-failed = There is no sound: { $cause }
sound-no-device = this computer has no output for it
dropped = { $count } dropped
    .hint = Frames that the preview had no time for. All are saved
start-here = Start here
    .hint = Save only from this frame on
end-here = End here
    .hint = Save only up to this frame
excerpt = Excerpt from { $from } to { $to }
    .none = Save the whole clip

## The queue

queue = Queue
    .hint = The files, and how far they are
    .empty = Files that you add appear here.
    .clear = Clear
    .clear-hint = Empty this list. No file is deleted
    .cancel = Cancel all
    .pause = Pause the queue
    .go-on = Go on
    .starting = Starting…
queue-done = { $done } of { $count } done
queue-left = About { $time } left
files = { $count ->
        [one] 1 file
       *[other] { $count } files
    }
show-named = Show { $name }
select-named = Select { $name }
file =
    .checking = Checking…
    .ready = Ready
    .excerpt = an excerpt
    .cropped = cropped
    .own-choices = own choices
    .waiting = Waiting
    .has-note = with a note
    .skipped = Skipped: it was there
    .cancelled = Cancelled
    .retry = Retry
    .remove = Take off the list
    .select-hint = Select it together with the file on show, to give them the same choices
file-saved = Saved, { $size }
file-in = In { $folder }
file-made-by = Made by { $model } on { $device }
file-note = Note: { $note }

## The stages

stages = Stages
    .hint = The GPU programs that can run a model, and their times (I)
left-side = Left side
    .hint = The variant for the left side, when that shows a model
pace = { $rate } frames a second
at-rest = At rest
result-in = result in { $time }
time-all = Time all
    .hint = Time every variant on this picture (T)
every-frame = Run every frame
    .hint = Upscale again and again, to see the pace (E)
network-alone = The network alone, on { $size } pixels
frame-time = Frame time
frame-time-up-to = Frame time, up to { $time }
variant-named = Variant { $name }
variant-refused = { $variant } cannot run here: { $cause }
fastest-here = The fastest here
idea-naive = One thread a pixel, two loads a multiply
idea-packed = Four channels in every load
idea-fp16 = Half the bytes, two multiplies at once
idea-shared = A tile is loaded once, into shared memory
idea-zsplit = Output channels are split over threads
idea-blocked = Blocks of pixels stay in registers
idea-warp = Layers are fused within a subgroup
idea-coopmat = Every layer runs on matrix units
idea-fused = The whole network in one dispatch
race-needs-model = Choose a model first: no network is running
race-needs-zoom = Zoom in first: nothing is being upscaled

## Notices

invitation = Drop pictures or videos here
    .promise = You see the result at once, before anything is saved.
    .choose = Choose files…
    .others = Folders, comics and models work too
unreadable = { $name } cannot be shown
needs-ffmpeg = Video needs ffmpeg. Run this in a terminal, and then open vkupscale again.
    .copy = Copy the command
preview-busy = Upscaling the preview
added = Added { $count ->
        [one] 1 file
       *[other] { $count } files
    }, and left out { $others }
left-out-earlier = { $count ->
        [one] 1 earlier result
       *[other] { $count } earlier results
    }
left-out-other = { $count ->
        [one] 1 other file
       *[other] { $count } other files
    }
left-out-both = { $earlier } and { $other }
saved = Saved { $name }
tally-saved = { $count } saved
tally-skipped = { $count } skipped
tally-failed = { $count } failed
tally-with-failures = { $tally }. The queue says why
copied = Copied the result, { $size }
copy-too-large = The result is too large to copy
clipboard-empty = The clipboard holds no picture and no files
clipboard-failed = The clipboard cannot be used: { $cause }
no-file-manager = no file manager was found to open it
settings-reset = The settings were reset. { $cause }
queue-lost = The last queue cannot be offered again. { $cause }
not-remembered = This will not be remembered. { $cause }
stored-damaged = it is damaged
stored-out-of-range = a figure is out of range
stored-version = its version, { $version }, is unknown
advised = { $text }; { $advice }
advice =
    .film = “Restore film frames” brings them back
    .fields = choose “Always deinterlace”
    .quality = a lower “Quality” makes a far smaller file
    .steady = the model steady looks better, at ten times the work
    .download = “Get more” has it
    .damage = “Go on past damage” keeps what can be read

## Questions

and-more = and { $count } more
existing = { $count ->
        [one] This result is there already
       *[other] { $count } results are there already
    }
    .how = “Keep both” gives a new one a number after its name.
    .keep-both = Keep both
    .replace = Replace
    .skip = Skip
closing = Work is under way
    .stay = Keep it open
    .now = Close now
closing-how = { $count ->
        [one] 1 file
       *[other] { $count } files
    } to go, and then the window will close. If you close it now, the rest is offered again at the next start.
left-over = Finish the last queue?
    .finish = Finish it
    .discard = Discard
left-over-how = The last queue stopped with { $count ->
        [one] 1 file
       *[other] { $count } files
    } to do. It can go on with the choices that it had.

## The keys

keys = Keys
    .show = Keys (?)
    .close = Close the keys
keys-add = O, Shift+O
    .hint = Add files, or a folder
keys-upscale = Ctrl+Enter
    .hint = Upscale
keys-save = S, Shift+S
    .hint = Save the file on show, save as
keys-clipboard = Ctrl+V, Ctrl+C
    .hint = Paste a picture, copy the result
keys-arrows = Arrows
    .hint = Previous or next file
keys-zoom = Wheel, + and -
    .hint = Zoom
keys-fit = F, Z
    .hint = Fit the window, 1:1
keys-drag = Drag
    .hint = Pan, or move the split
keys-layout = C
    .hint = Split, side by side, difference
keys-crop = R
    .hint = Crop
keys-pause = Space, L
    .hint = Pause, loop
keys-skip = Left, Right, Home
    .hint = 5 seconds or a page back or on, the start
keys-step = , and .
    .hint = Previous or next frame
keys-stages = I
    .hint = Show or hide the stages
keys-variant = 1 to 9, 0
    .hint = The result's variant, or auto
keys-time = T, E
    .hint = Time every variant, run every frame
keys-tab = Tab, Enter
    .hint = Go to the next control, use it
keys-full-screen = F11
    .hint = Full screen
keys-quit = Q, Escape
    .hint = Quit

## File dialogs

dialog-files = Add pictures, videos or models
dialog-folder = Add a folder
dialog-place = Choose where results go
dialog-name = Save as
dialog =
    .open = Open
    .save = Save
    .overwrite = Replace
    .exists = is there already. Replace it?
    .reload = Reload
    .working-directory = Go to the working folder
    .select-all = Select all
    .show-hidden = Show hidden files
    .show-system-files = Show system files
    .pinned = Pinned
    .places = Places
    .home = Home
    .desktop = Desktop
    .documents = Documents
    .downloads = Downloads
    .audio = Music
    .pictures = Pictures
    .videos = Videos
    .pin-folder = Pin
    .unpin-folder = Unpin
    .rename-pinned-folder = Rename
    .selected-directory = Folder:
    .selected-file = File:
    .selected-items = Selected:
    .file-name = Name:
    .empty-folder-name = A folder needs a name
    .empty-file-name = A file needs a name
    .directory-exists = A folder has that name already
    .file-exists = A file has that name already

# Times earth on matrices that common.py wrote. Reading them is not timed.
suppressMessages(library(earth))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
x <- matrix(read("x"), ncol = as.integer(arguments[2]))
test <- matrix(read("test"), ncol = ncol(x))
y <- read("y")
call <- parse(text = sprintf("earth(x, y, %s)", arguments[3]))

invisible(earth(matrix(runif(200), 100), runif(100)))
before <- sum(gc(reset = TRUE)[, 2])
times <- c()
while (length(times) == 0 || (length(times) < 25 && sum(times) < as.numeric(arguments[4]))) {
  start <- Sys.time()
  model <- suppressWarnings(eval(call))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
megabytes <- sum(gc()[, 6]) - before
predictions <- predict(model, test, type = "response")
writeBin(c(median(times), nrow(model$dirs), megabytes, predictions), file.path(arguments[1], "result"))

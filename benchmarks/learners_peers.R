# Fits one R peer for benchmarks/learners.py. Arguments: peer, columns, repeats, and a folder for each split.
# A folder holds `train` and `test` as doubles, column by column with the output last.
# It gains `result`: the least CPU seconds of a fit, then the predictions for `test`.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
columns <- as.integer(arguments[2])
library(switch(peer, earth = "earth", bam = , thin_plate = , tensor = "mgcv", "quantreg"), character.only = TRUE)

load_matrix <- function(path) {
  matrix(readBin(path, "double", file.size(path) / 8), ncol = columns, dimnames = list(NULL, paste0("x", 1:columns)))
}

for (folder in arguments[-(1:3)]) {
  train <- load_matrix(file.path(folder, "train"))
  unseen <- load_matrix(file.path(folder, "test"))[, -columns, drop = FALSE]
  x <- train[, -columns, drop = FALSE]
  y <- train[, columns]
  frame <- data.frame(x, y = y)
  design <- cbind(1, x)

  smooths <- sapply(colnames(x), function(name) {
    distinct <- length(unique(x[, name]))
    if (distinct < 4) name else sprintf("s(%s, k = %d)", name, min(10, distinct - 1))
  })
  subsets <- if (peer == "subsets") combn(columns - 1, 4) + 1
  subset_loss <- function(i) mean(abs(rq.fit.br(design[, c(1, subsets[, i])], y)$residuals))
  fit <- switch(peer,
    earth = function() earth(x, y, degree = 2),
    bam = function() bam(reformulate(smooths, "y"), data = frame, discrete = TRUE),
    thin_plate = function() bam(y ~ s(x1, x2, k = 100), data = frame),
    tensor = function() bam(y ~ te(x1, x2, k = 10), data = frame, discrete = TRUE),
    subsets = function() sapply(seq_len(ncol(subsets)), subset_loss),
    function() rq.fit(design, y, method = peer)
  )

  seconds <- Inf
  for (i in seq_len(as.integer(arguments[3]))) {
    spent <- system.time(model <- suppressWarnings(fit()))
    seconds <- min(seconds, spent[["user.self"]] + spent[["sys.self"]])
  }
  predicted <- switch(peer,
    earth = predict(model, unseen),
    bam = , thin_plate = , tensor = predict(model, data.frame(unseen), discrete = FALSE),
    subsets = model,
    cbind(1, unseen) %*% model$coefficients
  )
  writeBin(c(seconds, as.vector(predicted)), file.path(folder, "result"))
}

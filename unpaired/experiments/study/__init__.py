"""A blind preference study, as in section 4.5 of the DLP-GAN paper."""
